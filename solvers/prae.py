"""The reasoning stage of PrAE."""

from dataclasses import dataclass

from harness import Description, Explanation, Problems, Runtime, Scores, Solver
from solvers._abduction.hypotheses import explain_problem, score_problems
from solvers._abduction.prae import propose_rules, score_candidates


@dataclass
class Prae(Solver):
    """Exact probabilistic abduction, with I-RAVEN's rules given (Zhang et al. 2021)."""

    report_role = "ceiling"

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        return score_problems(problems, propose_rules, score_candidates)

    def explain(self, problem: Problems, runtime: Runtime) -> list[Explanation]:
        return explain_problem(problem, propose_rules)

    def describe(self) -> Description:
        return Description(parameters=0, approach="predictive")
