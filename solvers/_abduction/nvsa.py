"""NVSA's rules on sparse block codes (Hersche et al. 2023).

A codeword has a single 1 in each block, and a PMF is the weighted sum of its values' codewords.
Binding is blockwise circular convolution, and similarity is the mean dot product of the blocks.

Powers of one codeword bind by adding exponents, and are orthogonal on a ring that is longer than
any sum. So they are stored as exponents, which gives the same similarities at any range. Random
codewords are orthogonal too, but their bound products are not: those are computed block by block.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from harness import CANDIDATE_COUNT, ROW_COUNT, Channel
from harness.core.beliefs import Belief, Values, enumerate_values
from solvers._abduction.hypotheses import Evidence, Hypothesis, find_supported, format_entities
from solvers._abduction.rules import CONSTANT, ROTATIONS, RowRule, list_row_rules
from solvers._abduction.sparse_distribution import Floats, Indices, SparseDistribution, to_log

BLOCK_COUNT = 4
MIN_BLOCK_LENGTH = 256  # a block has at least one cell per value

Equation = tuple[Sequence[int], int]
"""The indices of a rule's operand panels, and of the panel that its result should match."""


@dataclass(frozen=True)
class BlockCodebook:
    """Random codewords with blocks of `length` cells. `cells`, (value, block), locates each 1."""

    cells: Values
    length: int

    def encode_belief(self, belief: Belief) -> Belief:
        """Return the vectors of `belief`, batched by block: (n, ..., k) -> (n * block, ..., k)."""
        cells = np.moveaxis(self.cells.take(belief.values, axis=0), -1, 1)
        weights = belief.probabilities.repeat(BLOCK_COUNT, axis=0)
        return Belief(cells.reshape(weights.shape), weights)

    def bind(
        self, puzzles: Indices, bound: Sequence[Belief], unbound: Sequence[Belief] = ()
    ) -> SparseDistribution:
        """Return, for `puzzles`, the bound product of `bound`, unbound by `unbound` (eq. 2)."""
        blocks = (BLOCK_COUNT * puzzles[:, None] + np.arange(BLOCK_COUNT)).ravel()
        vector = SparseDistribution.from_belief(self.encode_belief(bound[0]), blocks)
        for panel in map(self.encode_belief, bound[1:]):
            vector = vector.combine_with(panel, lambda a, b: (a + b) % self.length)
        for panel in map(self.encode_belief, unbound):
            vector = vector.combine_with(panel, lambda a, b: (a - b) % self.length)
        return vector

    def compute_similarity(self, vector: SparseDistribution, belief: Belief) -> Floats:
        """Return the similarity of `vector` to each PMF of `belief`: (n, ..., k) -> (n, ...)."""
        return _reduce_blocks(vector.compute_overlap(self.encode_belief(belief)))


def _reduce_blocks(dot_products: Floats) -> Floats:
    """Return the mean of `dot_products` over the blocks: (n * block, ...) -> (n, ...)."""
    return dot_products.reshape(-1, BLOCK_COUNT, *dot_products.shape[1:]).mean(axis=1)


@lru_cache
def make_codebook(channel: Channel, seed: int) -> BlockCodebook:
    """Return orthogonal codewords for the values of `channel`, sampled with `seed`."""
    rng, length = np.random.default_rng(seed), max(MIN_BLOCK_LENGTH, channel.high + 1)
    blocks = [rng.permutation(length)[: channel.high + 1] for _ in range(BLOCK_COUNT)]
    return BlockCodebook(np.column_stack(blocks), length)


def propose_rules(group: list[Evidence], seed: int) -> list[Hypothesis]:
    """Return every rule on `group`, for the codebooks of `seed`.

    A rule's support is the log of the product of the similarities that it requires.
    """
    return [rule for evidence in group for rule in _propose_channel_rules(evidence, seed)]


def score_candidates(hypotheses: list[Hypothesis]) -> Floats:
    """Return the candidates' log match with the first best supported of `hypotheses`, (n, 8)."""
    first = hypotheses[0]
    support, match = np.full_like(first.support, -np.inf), np.zeros_like(first.match)
    for hypothesis in hypotheses:
        better = hypothesis.support > support
        support[better], match[better] = hypothesis.support[better], hypothesis.match[better]
    # Adding the chance level bounds the score, so that one channel cannot exclude a candidate.
    return np.log(match + 1 / first.channel.size)


def _propose_channel_rules(evidence: Evidence, seed: int) -> Iterator[Hypothesis]:
    columns, codebook = evidence.columns, make_codebook(evidence.channel, seed)
    panels = range(ROW_COUNT * columns)
    for rule in list_row_rules(evidence.channel, columns):
        targets = [panel for panel in panels if panel % columns >= rule.free_count]
        equations = [(range(panel - rule.free_count, panel), panel) for panel in targets]
        yield _evaluate_rule(evidence, rule.name, rule, equations)
    if columns == ROW_COUNT:
        yield _evaluate_distribute_three(evidence, codebook)
    else:
        # With longer rows the columns contain different values, so panels are matched one by one.
        for rotation in ROTATIONS:
            sources = np.roll(np.reshape(panels[:-columns], (-1, columns)), -rotation, axis=1)
            copies = [([source], target) for target, source in enumerate(sources.flat, columns)]
            yield _evaluate_rule(evidence, "distribute", CONSTANT, copies)
    if evidence.channel.mixed is not None:
        yield _evaluate_constant_entities(evidence, codebook)


def _evaluate_rule(
    evidence: Evidence, name: str, rule: RowRule, equations: Sequence[Equation]
) -> Hypothesis:
    """Test `rule` on all `equations` except the last, whose prediction must be in range."""
    channel, support = evidence.channel, np.zeros(len(evidence))

    def predict_target(operands: Sequence[int]) -> SparseDistribution:
        return rule.predict_next([evidence.panels[i] for i in operands], find_supported(support))

    for operands, target in equations[:-1]:
        support += to_log(predict_target(operands).compute_overlap(evidence.panels[target]))
        if not len(find_supported(support)):
            break
    predicted = predict_target(equations[-1][0])
    support += to_log(predicted.sum_weights())
    match = predicted.compute_overlap(evidence.candidates)
    return Hypothesis(channel, name, support, match, lambda: predicted.format_mode(channel))


def _evaluate_distribute_three(evidence: Evidence, codebook: BlockCodebook) -> Hypothesis:
    """Require distinct neighbors, and equal bound products of the rows and of the columns."""
    channel, rows, support = evidence.channel, evidence.rows, np.zeros(len(evidence))
    for left, right in (pair for row in rows for pair in pairwise(row)):
        distribution = SparseDistribution.from_belief(left, find_supported(support))
        support += to_log((1 - distribution.compute_overlap(right)).clip(0))
    for pair in (rows[:2], [evidence.panels[0::3], evidence.panels[1::3]]):
        first, second = (codebook.bind(find_supported(support), panels) for panels in pair)
        support += to_log(_reduce_blocks(first.compute_dot(second)))
    predicted = codebook.bind(find_supported(support), rows[0], rows[-1])

    def format_nearest_value() -> str:
        values = enumerate_values(np.array(channel.plain_values), 1)
        index = codebook.compute_similarity(predicted, values).argmax()
        return channel.format_value(channel.plain_values[index])

    match = codebook.compute_similarity(predicted, evidence.candidates)
    return Hypothesis(channel, "distribute three", support, match, format_nearest_value)


def _evaluate_constant_entities(evidence: Evidence, codebook: BlockCodebook) -> Hypothesis:
    """Test constant on mixed panels, each encoded as the bound product of its entities' codes."""
    support, match = np.full(len(evidence), -np.inf), np.zeros((len(evidence), CANDIDATE_COUNT))
    channel, is_mixed = evidence.channel, evidence.unmixed_probability < 0.5
    slots = evidence.problems[is_mixed].slot_values(channel)
    # An empty slot is -1, which indexes the appended row: the identity.
    cells = np.vstack([codebook.cells, np.zeros(BLOCK_COUNT, np.int64)])
    entity_codes = (cells.take(np.moveaxis(values, -1, 0), axis=0) for values in slots)
    context, candidates = (codes.sum(axis=0) % codebook.length for codes in entity_codes)
    is_same_row = np.arange(1, len(evidence.panels)) % evidence.columns > 0
    similarities = (context[:, :-1] == context[:, 1:]).mean(axis=-1)
    support[is_mixed] = to_log(similarities[:, is_same_row]).sum(axis=-1)
    match[is_mixed] = (candidates == context[:, -1:]).mean(axis=-1)
    return Hypothesis(channel, "constant", support, match, lambda: format_entities(slots.context))
