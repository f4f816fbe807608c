"""One module per output format, each with its own escaping."""
