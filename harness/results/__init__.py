"""The stored results: schema, file I/O, and selection of the current ones."""
