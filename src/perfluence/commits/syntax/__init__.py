"""What a source file says, read with tree-sitter. A language is an entry in `languages`."""
