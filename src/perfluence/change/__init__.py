"""What changed between versions and workloads."""
