"""The table of runs that every analysis reads, and the study, run and record that its rows come from."""
