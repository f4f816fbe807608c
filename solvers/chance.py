"""The control that measures chance accuracy."""

from dataclasses import dataclass

import numpy as np

from harness import CANDIDATE_COUNT, Description, Problems, Runtime, Scores, Solver


@dataclass
class Chance(Solver):
    """A control that scores all candidates equally, so that the tie-break picks one in eight."""

    report_role = "chance"

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        return np.zeros((len(problems), CANDIDATE_COUNT))

    def describe(self) -> Description:
        return Description(parameters=0)
