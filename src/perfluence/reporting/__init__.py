"""Results as terminal text, Markdown and HTML. No statistics."""
