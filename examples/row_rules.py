"""A rule-based plugin: python -m harness run --solvers examples/row_rules.py"""

from dataclasses import dataclass

import numpy as np

from harness import CANDIDATE_COUNT, ROW_COUNT, Problems, Runtime, Scores, Skip, Solver


@dataclass
class RowRules(Solver):
    """Count the channels on which a rule holds in all rows of the matrix with each candidate.

    Attributes:
        arithmetic: Whether the rules include c = a + b and c = a - b.
    """

    arithmetic: bool = True

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        if problems.layout.columns != 3:
            raise Skip("its rules are for three columns")
        scores = np.zeros((len(problems), CANDIDATE_COUNT))
        for channel in problems.channels:
            context, candidates = problems.values(channel)
            for index in range(CANDIDATE_COUNT):
                matrix = np.column_stack([context, candidates[:, index]]).reshape(-1, ROW_COUNT, 3)
                a, b, c = np.moveaxis(matrix, -1, 0)
                rules = [c - b == b - a, (np.sort(matrix) == np.sort(matrix[:, :1])).all(axis=-1)]
                if self.arithmetic:
                    rules += [c == a + b, c == a - b]
                scores[:, index] += np.all(rules, axis=-1).any(axis=0)
        return scores
