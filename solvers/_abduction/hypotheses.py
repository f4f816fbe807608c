"""Rule hypotheses on a channel, and the scoring and explanation that `nvsa` and `prae` share."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from harness import CANDIDATE_COUNT, EMPTY, ROW_COUNT, Channel, Explanation, Problems, Scores
from harness.core.beliefs import Belief, Values
from solvers._abduction.sparse_distribution import Floats, Indices

NO_RULE = "no rule"
_MAX_BATCH_SIZE = 4096
_MAX_ENTRY_COUNT = 4_000_000  # weighted values in memory at once, for input of any uncertainty


class Evidence:
    """The beliefs of `problems` on `channel`. "Mixed" has probability 0: no value rule yields it.

    Attributes:
        panels: The context panels, (n, k) each.
        rows: `panels` grouped by matrix row. The last row lacks its last panel.
        candidates: (n, 8, k).
        columns: The number of panels per row.
    """

    def __init__(self, problems: Problems, channel: Channel) -> None:
        self.problems, self.channel, self.columns = problems, channel, problems.layout.columns
        context, self.candidates = (
            Belief(values, probabilities * (values <= channel.plain_values[-1]))
            for values, probabilities in problems.beliefs(channel)
        )
        self.panels = list(map(Belief, *(np.ascontiguousarray(a.swapaxes(0, 1)) for a in context)))
        self.rows = [self.panels[row * self.columns :][: self.columns] for row in range(ROW_COUNT)]

    def __len__(self) -> int:
        return len(self.problems)

    @property
    def unmixed_probability(self) -> Floats:
        """The probability that no context panel is mixed, (n,)."""
        return np.prod([panel.probabilities.sum(axis=-1) for panel in self.panels], 0, np.float64)


@dataclass(frozen=True)
class Hypothesis:
    """One rule on one channel of a batch.

    Attributes:
        channel: The channel.
        rule: The rule's name.
        support: (n,) the logarithm of the rule's weight given the context; -inf if it is violated.
        match: (n, 8) how well each candidate matches the rule's prediction.
        format_prediction: Returns that prediction as text, for one puzzle with finite `support`.
    """

    channel: Channel
    rule: str
    support: Floats
    match: Floats
    format_prediction: Callable[[], str] = lambda: "nothing"


def find_supported(support: Floats) -> Indices:
    """Return the indices of the puzzles whose `support` is not -inf."""
    return np.flatnonzero(support > -np.inf)


def format_entities(context: Values) -> str:
    """Return the slot values of the last panel of one puzzle's `context`: `entities 2, 5, 5`."""
    return f"entities {', '.join(str(value) for value in sorted(context[0, -1]) if value != EMPTY)}"


Proposer = Callable[[list[Evidence]], list[Hypothesis]]
"""Returns the hypotheses for a group of channels, of which at most one has a rule."""
CandidateScorer = Callable[[list[Hypothesis]], Floats]
"""Returns the candidates' scores, (n, 8), under the hypotheses for one group of channels."""


def _compute_batch_size(problems: Problems) -> int:
    """Return a batch size at which the largest distribution of `problems` fits _MAX_ENTRY_COUNT."""
    batch_size, operand_count = _MAX_BATCH_SIZE, max(problems.layout.columns - 1, 5)
    for channel in problems.channels:
        k = problems[:1].beliefs(channel).context.values.shape[-1]
        entry_count = min(k**operand_count, max(channel.size, 1024)) * k
        batch_size = min(batch_size, max(_MAX_ENTRY_COUNT // entry_count, 1))
    return batch_size


def _propose_hypotheses(
    problems: Problems, channels: list[Channel], proposer: Proposer
) -> list[Hypothesis]:
    """Return the hypotheses of `proposer` on `channels` of `problems`.

    Only I-RAVEN-X files made with `--rule Arithmetic` have arithmetic on type. So it is supported
    only where no other rule fits any candidate, and never competes with the true rule elsewhere.
    """
    hypotheses = proposer([Evidence(problems, channel) for channel in channels])
    if channels[0].attribute != "type":
        return hypotheses
    has_other_rule = np.zeros(len(problems), bool)
    for item in hypotheses:
        if not item.rule.startswith(("arithmetic", NO_RULE)):
            has_other_rule |= (item.support > -np.inf) & item.match.any(axis=1)
    return [
        replace(item, support=np.where(has_other_rule, -np.inf, item.support))
        if item.rule.startswith("arithmetic")
        else item
        for item in hypotheses
    ]


def score_problems(problems: Problems, proposer: Proposer, scorer: CandidateScorer) -> Scores:
    """Return `scorer` of the hypotheses of `proposer`, summed over the channels of `problems`."""
    scores = np.zeros((len(problems), CANDIDATE_COUNT))
    for indices, batch in problems.iterate_batches(_compute_batch_size(problems)):
        for channels in problems.layout.channel_groups:
            scores[indices] += scorer(_propose_hypotheses(batch, channels, proposer))
    return scores


def explain_problem(problem: Problems, proposer: Proposer) -> list[Explanation]:
    """Return the best rule of `proposer`, and its prediction, for each channel of `problem`."""
    explanations = []
    for channels in problem.layout.channel_groups:
        hypotheses = _propose_hypotheses(problem, channels, proposer)
        best = max(hypotheses, key=lambda hypothesis: hypothesis.support[0])
        for channel in channels:
            name = problem.layout.get_channel_name(channel)
            if channel == best.channel and best.support[0] > -np.inf:
                explanations.append(Explanation(name, best.rule, best.format_prediction()))
            else:
                explanations.append(Explanation(name, NO_RULE, "nothing"))
    return explanations
