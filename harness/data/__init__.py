"""Puzzles as arrays: generators, file formats and rendering, below the benchmark registry."""
