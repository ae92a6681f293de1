"""Results as lines of plain text, one module per command."""
