"""What changed between versions: under which options, on which workloads, and since when?"""
