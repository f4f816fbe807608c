"""Views of single puzzles. A `puzzle` argument is a batch of one."""
