"""The loops that choose the next run. Each is handed a function that measures."""
