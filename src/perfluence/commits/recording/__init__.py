"""The test times of commits: measuring them, importing them, and keeping them."""
