"""The forecasting methods, and how they are scored."""
