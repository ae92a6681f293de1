"""The sentences of the report, for the page and the terminal alike."""
