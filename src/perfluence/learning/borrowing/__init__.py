"""Models that lean on other versions, workloads and machines, as far as their own runs bear those out."""
