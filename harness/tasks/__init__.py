"""Task families, and the tasks that they build from a dataset."""
