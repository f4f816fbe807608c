"""A solver that learns arithmetic and logical rules. docs/induce.md describes the method."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from harness import Description, Examples, Explanation, Problems, Runtime, Scores, Solver
from harness.errors import InputError

if TYPE_CHECKING:
    from solvers._induce.model import FormulaMixture

_MAX_TRAINING_PUZZLES = 2000  # bounds the time of `fit`
_MAX_CALIBRATION_PUZZLES = 500


@dataclass
class Induce(Solver):
    """Learn a short list of arithmetic and logical formulas, and abduce with them on PMFs.

    It has no parameters. `fit` sets `learned`, the mixture of formulas as plain data.
    """

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        from solvers._induce.model import FormulaMixture
        from solvers._induce.search import learn_formulas

        rng = np.random.default_rng(runtime.seed)
        sample = train[rng.permutation(len(train))[:_MAX_TRAINING_PUZZLES]]
        mixture = FormulaMixture(*learn_formulas(sample, rng))
        self.learned = mixture.calibrate_sharpness(sample[:_MAX_CALIBRATION_PUZZLES]).to_state()

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        return self._load_mixture().score(problems)

    def describe(self) -> Description:
        mixture = self._load_mixture()
        rules = mixture.list_rules()
        return Description(mixture.count_parameters(), approach="predictive", rules=rules)

    def explain(self, problem: Problems, runtime: Runtime) -> list[Explanation]:
        return self._load_mixture().explain(problem)

    def _load_mixture(self) -> "FormulaMixture":
        from solvers._induce.model import FormulaMixture

        if not hasattr(self, "learned"):
            raise InputError(f"{type(self).__name__} has no rules yet: fit it first")
        return FormulaMixture.from_state(self.learned)
