"""The blocks of each section, with their figures. `reporting.page` puts them in order."""
