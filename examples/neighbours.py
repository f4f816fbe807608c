"""A scikit-learn plugin: python -m harness run --solvers examples/neighbours.py"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from harness import CANDIDATE_COUNT, Examples, Problems, Runtime, Scores, Skip, Solver


@dataclass
class Neighbours(Solver):
    """Predict each channel's missing value from the nearest training matrices.

    Attributes:
        k: The number of nearest matrices.
    """

    k: int = 5

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        matrices = [train.matrices(channel).values[..., 0] for channel in train.problems.channels]
        self.restore({"matrices": matrices})

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        if len(problems.channels) != len(self.models):
            raise Skip("it was trained on another layout")
        scores = np.zeros((len(problems), CANDIDATE_COUNT))
        for channel, model in zip(problems.channels, self.models, strict=True):
            context, candidates = problems.values(channel)
            one_hot = candidates[..., None] == model.classes_
            scores += (one_hot * model.predict_proba(context)[:, None]).sum(axis=-1)
        return scores

    # A scikit-learn model cannot be saved without pickle, so its training data is saved instead.
    def state(self) -> dict[str, Any]:
        return {"matrices": self.matrices}

    def restore(self, state: dict[str, Any]) -> None:
        self.matrices = state["matrices"]
        self.models = [
            KNeighborsClassifier(self.k, algorithm="kd_tree").fit(matrix[:, :-1], matrix[:, -1])
            for matrix in self.matrices
        ]
