"""The control that measures how much the candidates alone reveal about the answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness import CANDIDATE_COUNT, Description, Examples, Problems, Runtime, Scores, Solver
from harness.core.beliefs import Levels
from harness.core.problems import iterate_slices
from solvers._candidate_features import compare_candidates, compute_features

_BATCH_SIZE = 500


@dataclass
class CandidatesOnly(Solver):
    """A control that never sees the context: boosted trees on the candidates alone.

    The trees estimate the probability that a component of a candidate equals the answer's, and a
    candidate's score is the sum of the logarithms. All components share one model, so it applies
    to any layout. It has no parameters.
    """

    report_role = "context-blind"

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        inputs = {"candidates": train.problems.candidates, "slots": _count_slots(train.problems)}
        self.restore({**inputs, "answers": train.answers, "seed": runtime.seed})

    def state(self) -> dict[str, Any]:
        """Return the training data, for `restore` to refit: scikit-learn saves only by pickle."""
        return self._training_data

    def restore(self, state: dict[str, Any]) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier

        self._training_data = state
        features, labels, answers = [], [], state["answers"]
        for batch, component, panels in _iterate_components(state["candidates"], state["slots"]):
            is_equal = compare_candidates(panels)
            is_first_occurrence = is_equal.argmax(axis=-1) == np.arange(CANDIDATE_COUNT)
            features.append(compute_features(panels, component)[is_first_occurrence])
            labels.append(is_equal[np.arange(len(panels)), answers[batch]][is_first_occurrence])
        self._classifier = HistGradientBoostingClassifier(
            max_iter=150,
            learning_rate=0.06,
            max_leaf_nodes=12,
            min_samples_leaf=min(100, 3 + len(answers) // 10),
            max_features=0.3,
            early_stopping=False,
            random_state=state["seed"],
        ).fit(np.concatenate(features), np.concatenate(labels))

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        scores, slot_counts = np.zeros((len(problems), CANDIDATE_COUNT)), _count_slots(problems)
        for batch, component, panels in _iterate_components(problems.candidates, slot_counts):
            features = np.concatenate(compute_features(panels, component))
            log_odds = self._classifier.decision_function(features)
            scores[batch] -= np.logaddexp(0, -log_odds).reshape(-1, CANDIDATE_COUNT)
        return scores

    def describe(self) -> Description:
        return Description(approach="selective")


def _count_slots(problems: Problems) -> list[int]:
    return [len(component.slots) for component in problems.layout.components]


def _iterate_components(
    candidates: Levels, slot_counts: Sequence[int]
) -> Iterator[tuple[slice, int, Levels]]:
    """Yield a batch, a component index, and their part of `candidates`, (n, 8, slot, attribute)."""
    for batch in iterate_slices(len(candidates), _BATCH_SIZE):
        for component, slot_count in enumerate(slot_counts):
            yield batch, component, candidates[batch, :, component, :slot_count]
