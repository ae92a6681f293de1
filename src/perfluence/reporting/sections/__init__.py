"""The sections of the report. Each module turns an Analysis into one or two of them."""
