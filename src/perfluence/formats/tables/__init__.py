"""Tables of measurements and of configurations."""
