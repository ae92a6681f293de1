"""Which configuration is best? `tune` measures its way there."""
