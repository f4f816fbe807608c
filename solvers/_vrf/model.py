"""The NumPy interface of the kernel: input encoding, scoring and training."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from harness import ROW_COUNT, Belief, Channel, Examples, Problems
from harness.core.beliefs import Values, enumerate_values
from solvers._vrf import kernel
from solvers._vrf.codebooks import Inputs, encode_beliefs, select_codebook
from solvers._vrf.kernel import Float32s
from solvers._vrf.templates import Template, Weights


def _sort_contexts(inputs: Inputs, context_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a puzzle order that groups equal contexts, and which entries repeat the previous."""
    order = np.lexsort(inputs.values[:, 0, :context_size, 0].T)
    is_repeat = np.arange(len(order)) > 0
    for array in (inputs.values, inputs.probabilities):
        contexts = array[order, 0, :context_size]
        is_repeat[1:] &= (contexts[1:] == contexts[:-1]).all(axis=(1, 2))
    return order, is_repeat


@dataclass(frozen=True)
class Model:
    """A rule learner without weights.

    Attributes:
        template: The shape of the formulas.
        temperature: The softmax temperature of the rule confidence.
        sampling: Whether one rule is used (eq. 7) instead of their weighted average (eq. 8).
        learning_rate: Adam's learning rate.
        batch_size: The number of puzzles per Adam step.
    """

    template: Template
    temperature: float
    sampling: bool
    learning_rate: float
    batch_size: int

    def encode_problems(
        self, problems: Problems, channel: Channel, all_values: bool = False
    ) -> Inputs:
        """Return the context and the candidates of `problems` on `channel`.

        With `all_values`, `problems` is one puzzle, and every value of `channel` is a candidate.
        """
        context, candidates = problems.beliefs(channel)
        if all_values:
            channel_values = np.arange(channel.low, channel.high + 1)
            candidates = enumerate_values(channel_values, context.values.shape[-1])
        values = np.hstack([context.values, candidates.values])
        probabilities = np.hstack([context.probabilities, candidates.probabilities])
        codebook = select_codebook(problems.layout, channel, self.template.term_count)
        return encode_beliefs([Belief(values, probabilities)], [codebook])

    def encode_matrices(self, examples: Examples, channels: Sequence[Channel]) -> Inputs:
        """Return the contexts of `examples` completed with their answers, on `channels`."""
        layout, term_count = examples.problems.layout, self.template.term_count
        codebooks = [select_codebook(layout, c, term_count, training=True) for c in channels]
        return encode_beliefs([examples.matrices(channel) for channel in channels], codebooks)

    def score_candidates(self, weights: Weights, inputs: Inputs) -> tuple[Float32s, Float32s]:
        """Return cosines, (n, candidate), and confidence, (n, rule), for `weights` on `inputs`."""
        puzzle_count, _, panel_count, _ = inputs.values.shape
        context_size = ROW_COUNT * self.template.columns - 1
        cosines = np.empty((puzzle_count, panel_count - context_size), np.float32)
        confidence = np.empty((puzzle_count, len(weights)), np.float32)
        params = kernel.Parameters(weights, self.template, self.temperature, self.sampling)
        order, is_repeat = _sort_contexts(inputs, context_size)
        work = kernel.allocate_workspace(params, inputs)
        kernel.score_candidates(params, inputs, order, is_repeat, work, cosines, confidence)
        return cosines, confidence

    def compute_validation_score(
        self, weights: Weights, channel_inputs: Sequence[Inputs], answers: Values
    ) -> tuple[float, float]:
        """Return the accuracy of `weights` on `channel_inputs`, and the mean score of `answers`.

        Tied candidates share the credit. The mean score orders weights of equal accuracy.
        """
        scores = np.sum([self.score_candidates(weights, x)[0] for x in channel_inputs], axis=0)
        is_best, index = scores == scores.max(axis=1, keepdims=True), (range(len(scores)), answers)
        return float((is_best[index] / is_best.sum(axis=1)).mean()), float(scores[index].mean())

    def train_weights(
        self, logits: Weights, matrices: Inputs, orders: Iterator[np.ndarray], rng: Generator
    ) -> Iterator[Weights]:
        """Run Adam from `logits`, sampling rules by `rng`.

        Yield the weights after each of `orders`, which are arrays of indices into `matrices`.
        """
        state, step_count = kernel.initialize_state(logits), 0
        params = kernel.Parameters(state[1], self.template, self.temperature, self.sampling)
        work = kernel.allocate_workspace(params, matrices)
        for order in orders:
            uniforms = rng.random((len(order), len(matrices.band_counts)))
            schedule = step_count, self.batch_size, float(self.learning_rate)
            kernel.train_epoch(params, state, *schedule, matrices, order, uniforms, work)
            step_count += math.ceil(len(order) / self.batch_size)
            yield params.weights.copy()
