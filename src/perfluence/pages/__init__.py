"""What every offline HTML page is made of: its shell, its blocks and the style of its figures."""
