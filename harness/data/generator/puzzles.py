"""Complete I-RAVEN puzzles, from the matrices and candidates of their components."""

import numpy as np

from harness.core.beliefs import Levels, Values
from harness.core.layout import CANDIDATE_COUNT, CONSTELLATIONS, EMPTY, Layout
from harness.core.problems import iterate_slices
from harness.data.generator.candidates import sample_candidates, sample_changes
from harness.data.generator.matrices import Matrices
from harness.data.generator.rule_sets import I_RAVEN, RuleSet
from harness.data.generator.slot_assignment import assign_slots
from harness.data.puzzles import Puzzles, split_by_last_digit
from harness.data.validation import check_puzzle_count, require_minimums
from harness.errors import make_choice_error

_BATCH_SIZE = 10_000  # in puzzles; it bounds the working memory


def generate(
    constellation: str, count: int = 10_000, seed: int = 0, rules: RuleSet = I_RAVEN
) -> Puzzles:
    """Generate I-RAVEN puzzles. Equal arguments give equal puzzles.

    Args:
        constellation: The name of the layout, such as "2x2".
        count: The number of puzzles.
        seed: The random seed.
        rules: The rules to sample from.

    Returns:
        Puzzles with rule labels, split 6:2:2.
    """
    if constellation not in CONSTELLATIONS:
        raise make_choice_error("constellation", constellation, CONSTELLATIONS)
    require_minimums(count=(count, 1), seed=(seed, 0))
    layout = CONSTELLATIONS[constellation]
    check_puzzle_count(count, [layout])
    # Without the name in the seed, left-right and up-down would be the same puzzles.
    rng = np.random.default_rng([*constellation.encode(), seed])
    shape = count, layout.context_panel_count + CANDIDATE_COUNT, *layout.panel_shape
    panels = np.full(shape, EMPTY, np.int16)
    batches = iterate_slices(count, _BATCH_SIZE)
    results = [_fill_panels(panels[batch], layout, rules, rng) for batch in batches]
    answers, labels = map(np.concatenate, zip(*results, strict=True))
    ids = np.arange(count)
    return Puzzles(layout, panels, answers, ids, split_by_last_digit(ids), labels, rules.names)


def _fill_panels(
    panels: Levels, layout: Layout, rules: RuleSet, rng: np.random.Generator
) -> tuple[Values, Levels]:
    """Sample puzzles into the empty `panels`, and return their answers and rule labels."""
    n = len(panels)
    components = [Matrices(layout, component, rules, n, rng) for component in layout.components]
    changes, answers = sample_changes(components, rng)
    for index, matrices in enumerate(components):
        levels = panels[:, :, index, : matrices.slots.shape[-1]]
        matrix = assign_slots(matrices.entities, matrices.slots).reshape(n, -1, *levels.shape[2:])
        levels[:, :-CANDIDATE_COUNT] = matrix[:, :-1]
        levels[:, -CANDIDATE_COUNT:] = sample_candidates(matrices, changes[:, :, index], rng)
    return answers, np.stack([matrices.labels for matrices in components], axis=1)
