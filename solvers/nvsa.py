"""The reasoning stage of NVSA."""

from dataclasses import dataclass
from functools import partial

from harness import Description, Explanation, Problems, Runtime, Scores, Solver
from solvers._abduction.hypotheses import explain_problem, score_problems
from solvers._abduction.nvsa import propose_rules, score_candidates


@dataclass
class Nvsa(Solver):
    """I-RAVEN's rules, hard-coded in a vector-symbolic algebra (Hersche et al. 2023)."""

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        return score_problems(problems, partial(propose_rules, seed=runtime.seed), score_candidates)

    def explain(self, problem: Problems, runtime: Runtime) -> list[Explanation]:
        return explain_problem(problem, partial(propose_rules, seed=runtime.seed))

    def describe(self) -> Description:
        return Description(parameters=0, approach="predictive")
