"""The parts of `induce`: formulas, their likelihood ratios, proposals, search and scoring."""
