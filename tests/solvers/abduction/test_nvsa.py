"""`nvsa` against the same algebra on dense block codes."""

from functools import reduce
from itertools import product

import numpy as np
import pytest

from harness import Runtime
from harness.data.generator import generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.tasks.noise import Smoothing
from harness.tasks.task import Task
from solvers._abduction.nvsa import make_codebook
from solvers.nvsa import Nvsa

STEPS = (1, -1, 2, -2)


def bind(*vectors):
    return np.fft.irfft(reduce(np.multiply, map(np.fft.rfft, vectors)), vectors[0].shape[-1])


def unbind(a, b):
    return np.fft.irfft(np.fft.rfft(a) * np.fft.rfft(b).conj(), a.shape[-1])


def compute_similarity(a, b):
    return ((a * b).sum(axis=-1).mean(axis=-1)).round(13)


def encode_pmfs(pmfs, cells, length):
    """Return the weighted sums of codewords, each of which is 1 at its `cells` in 4 blocks."""
    vectors = np.zeros((len(pmfs), 4, length))
    for block in range(4):
        vectors[:, block, cells[:, block]] = pmfs
    return vectors


def iterate_reference_rules(context, candidates, channel, columns, ring, seed):
    """Yield each rule's probability, and the similarity of its result to each candidate."""
    values, strides = np.arange(channel.low, channel.high + 1), np.array([3, 77, 141, 255])
    codebook, pmfs = make_codebook(channel, seed), np.vstack([context, candidates])
    powers = encode_pmfs(pmfs, values[:, None] * strides % ring, ring)
    codes = encode_pmfs(pmfs, codebook.cells[values], codebook.length)
    all_values = encode_pmfs(np.ones((1, len(values))), values[:, None] * strides % ring, ring)[0]

    def evaluate_rule(vectors, results):
        """`results` maps a panel index to the rule's result for it, including the missing one."""
        predicted = results.pop(len(context))
        agreement = np.prod([compute_similarity(vectors[i], results[i]) for i in results])
        in_range = compute_similarity(predicted, all_values) if vectors is powers else 1
        return agreement * in_range, compute_similarity(vectors[-8:], predicted)

    later = [panel for panel in range(3 * columns) if panel % columns]
    yield evaluate_rule(codes, {panel: codes[panel - 1] for panel in later})
    for step in STEPS:
        if abs(step) * (columns - 1) < channel.size:
            stride = encode_pmfs(np.ones((1, 1)), step * strides[None] % ring, ring)[0]
            yield evaluate_rule(powers, {panel: bind(powers[panel - 1], stride) for panel in later})
    if channel.attribute != "type":
        rows = {end: powers[end - columns + 1 : end] for end in later[columns - 2 :: columns - 1]}
        differences = {end: unbind(row[0], bind(*row[1:])) for end, row in rows.items()}
        yield evaluate_rule(powers, differences)
        yield evaluate_rule(powers, {end: bind(*row) for end, row in rows.items()})
    if columns == 3:
        distinct = np.prod([1 - compute_similarity(codes[i - 1], codes[i]) for i in later[:-1]])
        equal_rows = compute_similarity(bind(*codes[0:3]), bind(*codes[3:6]))
        equal_columns = compute_similarity(bind(*codes[0:8:3]), bind(*codes[1:8:3]))
        predicted = unbind(bind(*codes[0:3]), bind(*codes[6:8]))
        yield distinct * equal_rows * equal_columns, compute_similarity(codes[-8:], predicted)
        return
    for rotation in (1, -1):
        copies = {
            row * columns + column: codes[(row - 1) * columns + (column + rotation) % columns]
            for row, column in product((1, 2), range(columns))
        }
        yield evaluate_rule(codes, copies)


@pytest.mark.parametrize("noise", [None, Smoothing(0.3)], ids=["certain", "smoothed"])
@pytest.mark.parametrize(
    ("make_puzzles", "ring"),
    [(lambda: generate("center", 30), 256), (lambda: generate_iraven_x(10, 1000, count=2), 16_384)],
    ids=["center", "3x10, range 1000"],
)
def test_scores_equal_those_of_dense_block_codes(make_puzzles, ring, noise):
    puzzles = make_puzzles()
    problems = Task(puzzles, puzzles, puzzles, noise).make_problems(puzzles)
    expected = np.zeros((len(problems), 8))
    for channel in problems.channels:
        for index, pmfs in enumerate(zip(*problems.pmfs(channel), strict=True)):
            rules = iterate_reference_rules(*pmfs, channel, problems.layout.columns, ring, seed=5)
            probability, match = max(rules, key=lambda rule: rule[0])
            expected[index] += np.log(match * (probability > 0) + 1 / channel.size)
    np.testing.assert_allclose(Nvsa().score(problems, Runtime(seed=5)), expected, atol=1e-5)
