"""How a cost grows with the size of the input, and predictions beyond the measured values."""
