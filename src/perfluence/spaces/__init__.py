"""Configuration spaces: options, constraints, conditions, groups, neighbours, SAT and counting."""
