"""The accuracy attainable without the logical rules: progression and arithmetic on position."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from harness.core.beliefs import Values, compute_channel_values, compute_slot_values
from harness.core.layout import CANDIDATE_COUNT, LAYOUT_ATTRIBUTES
from harness.data.puzzles import RULES, Puzzles
from harness.results.schema import ABSTAINED, Records


def has_known_layout_rules(puzzles: Puzzles) -> bool:
    """Return whether every grid of the labeled `puzzles` has one of I-RAVEN's layout rules."""
    is_grid = [len(component.slots) > 1 for component in puzzles.layout.components]
    other_rules = puzzles.rule_names[len(RULES) :]
    masks = [puzzles.has_rule(name, rule) for name in LAYOUT_ATTRIBUTES for rule in other_rules]
    return bool((puzzles.has_label("position") & ~np.any(masks, axis=0))[:, is_grid].all())


class UpperBound:
    """The logical-rule analysis of labeled `puzzles`.

    Attributes:
        is_logical: Whether a logical rule governs each puzzle, (n,).
        is_plausible: The candidates that the other rules cannot distinguish from the answer,
            including the answer, (n, 8).
        non_logical_share: The paper's "upper bound": the share of puzzles without a logical rule.
        ceiling: The expected accuracy of a reasoner that is perfect except for logical rules.
    """

    def __init__(self, puzzles: Puzzles) -> None:
        masks = [puzzles.has_rule("position", rule) for rule in ("progression", "arithmetic")]
        self.is_logical = np.any(masks, axis=(0, 2))
        self.is_plausible = np.arange(CANDIDATE_COUNT) == puzzles.answers[:, None]
        self.is_plausible[self.is_logical] = _find_plausible_candidates(puzzles[self.is_logical])
        self.non_logical_share = float((~self.is_logical).mean())
        self.ceiling = float((1 / self.is_plausible.sum(axis=1)).mean())

    def compute_losses(self, records: Sequence[Records]) -> tuple[float, float]:
        """Return the points that `records` lose to logical rules, and to all other errors.

        An error is of the first type if its pick is plausible. The sum is 100 minus the accuracy.
        """
        picks = np.array([item.pick for item in records])
        is_wrong = ~np.array([item.correct for item in records])
        is_plausible = self.is_plausible[np.arange(picks.shape[1]), picks] & (picks != ABSTAINED)
        logical, other = is_wrong & is_plausible, is_wrong & ~is_plausible
        return 100 * float(logical.mean()), 100 * float(other.mean())


def _find_plausible_candidates(puzzles: Puzzles) -> NDArray[np.bool_]:
    """Return the candidates that obey the rules on entities, given a logical rule: (n, 8)."""
    panels, layout = puzzles.panels, puzzles.layout
    is_arithmetic = puzzles.has_rule("position", "arithmetic")
    is_plausible = np.ones((len(puzzles), CANDIDATE_COUNT), bool)
    for channel in (c for c in layout.channels if c.attribute not in LAYOUT_ATTRIBUTES):
        entities = np.sort(compute_slot_values(panels, layout, channel), axis=-1)
        values = compute_channel_values(panels, layout, channel)
        # If the entities of a context panel differ, no rule gives them one value.
        is_noise = (values[:, :-CANDIDATE_COUNT] == channel.mixed).any(axis=1, keepdims=True)
        # A shift preserves the entities, so their values and their count are known. Set arithmetic
        # does not determine the count and resamples the entities: only a shared value is known.
        same_value = _match_answer(values[..., None], puzzles.answers) | is_noise
        same_entities = _match_answer(entities, puzzles.answers)
        is_plausible &= np.where(is_arithmetic[:, [channel.component]], same_value, same_entities)
    return is_plausible


def _match_answer(values: Values, answers: Values) -> NDArray[np.bool_]:
    """Return which candidates have the answer's `values`: (n, panel, k) -> (n, 8)."""
    candidates = values[:, -CANDIDATE_COUNT:]
    return (candidates == candidates[np.arange(len(answers)), answers, None]).all(axis=-1)
