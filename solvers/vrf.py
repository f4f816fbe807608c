"""Learn-VRF (Hersche et al. 2023). examples/learn_vrf.py has the same model in plain torch."""

from dataclasses import dataclass

from harness import Skip
from solvers._vrf.base import RuleLearner
from solvers._vrf.templates import Template, make_vrf_template


@dataclass
class LearnVRF(RuleLearner):
    """Learn-VRF: learns each rule as a vector-symbolic formula over the context panels.

    Attributes:
        epochs, restarts, selection, layout, rules, learning_rate, batch_size, temperature:
            See `RuleLearner`.
    """

    def make_template(self, columns: int) -> Template:
        if columns != 3:
            raise Skip(f"its formulas of 3 + 3 terms are for rows of 3 panels, not {columns}")
        return make_vrf_template()
