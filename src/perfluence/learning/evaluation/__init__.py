"""`evaluate`: strategies and learners replayed on fully measured tables."""
