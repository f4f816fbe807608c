"""lm-raven's files, in which the answer is the first candidate. No solver may exploit that."""

from dataclasses import replace

import numpy as np

from harness.core.beliefs import compute_channel_values
from harness.core.layout import CANDIDATE_COUNT, ROW_COUNT, Channel
from harness.core.rules import match_rules
from harness.data.puzzles import Mask, Puzzles
from harness.data.tie_break import compute_tie_priorities

_MAX_MISMATCH_SHARE = 0.05
_MAX_TIED_SHARE = 0.5


def shuffle_candidates(puzzles: Puzzles) -> Puzzles:
    """Return `puzzles`, whose answers are at index 0, with the candidates sorted by content hash.

    The result depends neither on the file's order nor on a seed that a solver could guess.
    """
    _check_first_is_answer(puzzles)
    duplicate_keys = np.random.default_rng(0).random((len(puzzles), CANDIDATE_COUNT))
    order = np.lexsort((duplicate_keys, compute_tie_priorities(puzzles)))
    context, candidates = np.hsplit(puzzles.panels, [-CANDIDATE_COUNT])
    panels = np.hstack([context, candidates[np.arange(len(puzzles))[:, None], order]])
    return replace(puzzles, panels=panels, answers=order.argmin(axis=1).astype(np.int64))


def _check_first_is_answer(puzzles: Puzzles) -> None:
    """Raise ValueError for a file that only lost its targets, which would be graded incorrectly."""
    rule_counts = sum(
        np.any([_match_candidates(puzzles, channel) for channel in group], axis=0).astype(int)
        for group in puzzles.layout.channel_groups
    )
    is_best = rule_counts == np.max(rule_counts, axis=1, keepdims=True)
    for share, limit, description in (
        ((~is_best[:, 0]).mean(), _MAX_MISMATCH_SHARE, "puzzles have a better candidate"),
        (is_best.mean(), _MAX_TIED_SHARE, "candidates tie for the most satisfied rules"),
    ):
        if share > limit:
            raise ValueError(
                "no `target` key, and the file is not in lm-raven format (answer at index 0): "
                f"{share:.0%} of {description}; the limit is {limit:.0%}"
            )


def _match_candidates(puzzles: Puzzles, channel: Channel) -> Mask:
    """Return the candidates with which `channel` obeys one of RAVEN's rules, (n, 8)."""
    values = compute_channel_values(puzzles.panels, puzzles.layout, channel)
    count = puzzles.layout.context_panel_count
    completions = [[*range(count), count + index] for index in range(CANDIDATE_COUNT)]
    matrices = values[:, completions].reshape(len(puzzles), CANDIDATE_COUNT, ROW_COUNT, -1)
    matches, members = match_rules(matrices), np.sort(matrices)
    # Distribute three in any order, not only as a rotation.
    matches["permutation"] = (members == members[:, :, :1]).all(axis=(-2, -1))
    if channel.attribute == "position":
        a, b, c = np.moveaxis(matrices, -1, 0)
        matches["arithmetic plus"], matches["arithmetic minus"] = (c == [a | b, a & ~b]).all(-1)
    is_noise = (values[:, :count] == channel.mixed).any(axis=1, keepdims=True)
    return np.any(list(matches.values()), axis=0) & ~is_noise
