"""Fitting, scoring and grading one solver, for every entry point."""
