"""UVL, the Universal Variability Language."""
