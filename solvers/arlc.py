"""ARLC (Camposampiero et al. 2024)."""

from dataclasses import dataclass

from harness import Examples, Layout, Runtime
from solvers._limits import RestartCount
from solvers._vrf.base import RuleLearner
from solvers._vrf.templates import Template, make_arlc_template, make_programmed_rules


@dataclass
class ARLC(RuleLearner):
    """ARLC: one vector-symbolic formula per rule, shared by the rows; learned or programmed.

    Attributes:
        restarts: The number of random initializations.
        programmed: Whether to use fixed weights for I-RAVEN's rules instead of training.
        epochs, selection, layout, rules, learning_rate, batch_size, temperature: See `RuleLearner`.
    """

    restarts: RestartCount = 16
    programmed: bool = False

    @property
    def learns(self) -> bool:
        return not self.programmed

    def make_template(self, columns: int) -> Template:
        return make_arlc_template(columns)

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        if self.learns:
            super().fit(train, val, runtime)

    def _require_weights(self, layout: Layout) -> None:
        if self.programmed:
            self.columns = layout.columns
            self.weights, self.names = make_programmed_rules(layout.columns)
        super()._require_weights(layout)
