"""Models that predict a metric from a configuration, explain it in a few terms, and find its optimum."""
