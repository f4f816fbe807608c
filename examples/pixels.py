"""An image plugin: python -m harness run --solvers examples/pixels.py --tasks id/center"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from harness import CANDIDATE_COUNT, Examples, Problems, Runtime, Scores, Solver


@dataclass
class Pixels(Solver):
    """Boosted trees on two features per panel: the shape's extent and the central gray level.

    Attributes:
        size: The side of an input image, in pixels.
    """

    reads = "pixels"  # no attributes are given: only images() and distinct_images()

    size: int = 32

    def compute_features(self, problems: Problems) -> np.ndarray:
        """Return each candidate's and the last panel's differences to the context, (n * 8, 32)."""
        features = np.empty((len(problems), 16, 2))
        for indices, batch in problems.iterate_batches(256):  # each images() call renders them
            images = np.hstack(batch.images(self.size))
            center = images[:, :, self.size // 2, self.size // 2]
            features[indices] = np.dstack([(images < 255).mean((2, 3)) ** 0.5, center])
        deltas = (features[:, 7:, None] - features[:, None, :8]).reshape(-1, 9, 16)
        return np.dstack([deltas[:, 1:], deltas[:, [0] * CANDIDATE_COUNT]]).reshape(-1, 32)

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        features = self.compute_features(train.problems)
        self.restore({"features": features, "answers": train.answers, "seed": runtime.seed})

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        log_odds = self.classifier.decision_function(self.compute_features(problems))
        return log_odds.reshape(-1, CANDIDATE_COUNT)

    # A scikit-learn model cannot be saved without pickle, so its training data is saved instead.
    def state(self) -> dict[str, Any]:
        return self.training_data

    def restore(self, state: dict[str, Any]) -> None:
        self.training_data = state
        self.classifier = HistGradientBoostingClassifier(max_iter=40, random_state=state["seed"])
        self.classifier.fit(state["features"], np.eye(CANDIDATE_COUNT)[state["answers"]].ravel())
