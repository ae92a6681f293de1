"""One module for each way to predict. `perfluence.learning.registry` lists them."""
