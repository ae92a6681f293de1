"""The functions behind the commands under `perfluence commits`."""
