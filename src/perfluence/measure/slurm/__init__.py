"""Measuring on a Slurm cluster whose nodes share the study's folder."""
