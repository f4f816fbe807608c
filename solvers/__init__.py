"""The built-in solvers, one per file. Modules whose names start with `_` hold their parts."""
