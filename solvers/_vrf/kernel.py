"""Equations 1 to 9 and their gradient, fused, on one channel of one puzzle at a time.

The tests compare this module with the same equations in torch, in examples/learn_vrf.py.
"""

import inspect
import math
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba import float32, njit
from numpy.typing import NDArray

from harness import ROW_COUNT
from harness.utils.hashing import compute_hash
from solvers._numba_cache import make_cached_njit
from solvers._vrf.codebooks import LANES, Inputs, Spectra
from solvers._vrf.simd import Band, bind, bundle, dot, load, make_zeros, store, unbind
from solvers._vrf.templates import Template, Weights

Float32s = NDArray[np.float32]

MIN_PROBABILITY = 1e-9  # a rule with a lower confidence has a gradient below Adam's epsilon
MIN_SQUARED_NORM = 1e-30
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8

# Nothing here allocates, so reference counting (_nrt) is off: it would cost more than the sums.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_inline: Any = njit(forceinline=True, **_OPTIONS, **_NO_WRAPPERS)


def _compile_cached(function: Any) -> Any:
    """Compile `function`, with a hash of the imported constants and modules in its cache key.

    numba itself invalidates its cache only when this file changes.
    """
    modules = (sys.modules[item.__module__] for item in (Band, Inputs, Template, make_cached_njit))
    sources = (Path(inspect.getfile(module)).read_bytes() for module in modules)
    function.__qualname__ += "_" + compute_hash(ROW_COUNT, LANES, *sources)
    return make_cached_njit(**_OPTIONS)(function)


class Parameters(NamedTuple):
    """The `weights` of a `template`, the softmax `temperature`, and the `sampling` flag."""

    weights: Weights
    template: Template
    temperature: float
    sampling: bool


class Workspace(NamedTuple):
    """The intermediate results for the current puzzle and channel.

    Attributes:
        panels: (band, panel) the a of eq. 1, then the identity.
        targets: (row, band) each row's last panel, with norm 1.
        predictions: (rule, row, band) the â of eq. 2.
        estimates: (row, band) eq. 7 or 8; later the gradient of the loss with respect to them.
        terms: (pair, 3) a bound and an unbound c of eq. 3, and the product of the earlier pairs.
        norms: (rule, row) the norms of the predictions.
        cosines: (rule, row) the cosines between predictions and targets.
        confidence: (rule,) eq. 5 or 6.
    """

    panels: Spectra
    targets: Spectra
    predictions: Spectra
    estimates: Spectra
    terms: Spectra
    norms: Float32s
    cosines: Float32s
    confidence: Float32s


def _allocate_bands(*shape: int) -> Spectra:
    """Return zeroed bands aligned to cache lines: an unaligned band takes twice as long to load."""
    size = math.prod(shape) * 2 * LANES
    buffer = np.zeros(size + LANES, np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][:size].reshape(*shape, 2 * LANES)


def allocate_workspace(params: Parameters, data: Inputs) -> Workspace:
    """Return a workspace for running `params` on `data`."""
    rule_count, band_count = len(params.weights), data.band_counts.max()
    panels = _allocate_bands(band_count, ROW_COUNT * params.template.columns + 1)
    panels[:, -1, :LANES] = 1
    targets, estimates = _allocate_bands(2, ROW_COUNT, band_count)
    predictions = _allocate_bands(rule_count, ROW_COUNT, band_count)
    terms = _allocate_bands(params.template.term_count // 2, 3)
    norms, cosines = np.zeros((2, rule_count, ROW_COUNT), np.float32)
    confidence = np.zeros(rule_count, np.float32)
    return Workspace(panels, targets, predictions, estimates, terms, norms, cosines, confidence)


def initialize_state(logits: Weights) -> Float32s:
    """Return the training state: `logits`, weights, gradient and Adam's two moments, stacked."""
    state = np.zeros((5, *logits.shape), np.float32)
    state[0], state[1] = logits, np.exp(logits - logits.max(axis=-1, keepdims=True))
    state[1] /= state[1].sum(axis=-1, keepdims=True)
    return state


@_inline
def _encode_panel(data: Inputs, puzzle: int, channel: int, panel: int, band: int) -> Band:
    """Return one `band` of the vector that represents the PMF of `panel` (eq. 1)."""
    vector = make_zeros()
    for k in range(data.values.shape[3]):
        code = load(data.codes, (channel, data.values[puzzle, channel, panel, k], band))
        vector = bundle(vector, data.probabilities[puzzle, channel, panel, k], code)
    return vector


@_inline
def _predict_panel(
    params: Parameters, work: Workspace, rule: int, row: int, band: int, gain: Band
) -> Band:
    """Return one `band` of the prediction of `rule` for the last panel of `row` (eq. 2 and 3)."""
    weights, template, product = params.weights, params.template, gain
    formula, half = template.formula_indices[row], template.term_count // 2
    for term in range(half):
        bound = unbound = make_zeros()
        for i in range(weights.shape[3]):
            panel = load(work.panels, (band, template.input_panels[row, i]))
            bound = bundle(bound, weights[rule, formula, term, i], panel)
            unbound = bundle(unbound, weights[rule, formula, half + term, i], panel)
        store(work.terms, (term, 0), bound)
        store(work.terms, (term, 1), unbound)
        store(work.terms, (term, 2), product)
        product = bind(product, unbind(bound, unbound))
    return product


@_inline
def _compute_norm(vectors: Spectra, row: int, band_count: int) -> float:
    squared_norm = float32(MIN_SQUARED_NORM)
    for band in range(band_count):
        squared_norm += dot(load(vectors, (row, band)), load(vectors, (row, band)))
    return math.sqrt(squared_norm)


@_compile_cached
def _evaluate_rules(
    params: Parameters, data: Inputs, puzzle: int, channel: int, known_rows: int, work: Workspace
) -> None:
    """Write the predictions to `work`, and the confidence from 2 or 3 `known_rows` (eq. 5, 6)."""
    band_count, columns = data.band_counts[channel], params.template.columns
    for band in range(band_count):
        for panel in range(ROW_COUNT * columns):
            store(work.panels, (band, panel), _encode_panel(data, puzzle, channel, panel, band))
        for row in range(ROW_COUNT):
            last_panel = load(work.panels, (band, (row + 1) * columns - 1))
            store(work.targets, (row, band), bind(last_panel, load(data.gains, (channel, band))))
    for rule in range(len(params.weights)):
        work.confidence[rule] = 0
    for row in range(ROW_COUNT):
        scale = float32(1) / _compute_norm(work.targets, row, band_count)
        for band in range(band_count):
            target = load(work.targets, (row, band))
            store(work.targets, (row, band), bundle(make_zeros(), scale, target))
        for rule in range(len(params.weights)):
            if row >= known_rows and work.confidence[rule] == 0:
                continue
            squared_norm, dot_product = float32(MIN_SQUARED_NORM), float32(0)
            for band in range(band_count):
                gain = load(data.gains, (channel, band))
                predicted = _predict_panel(params, work, rule, row, band, gain)
                store(work.predictions, (rule, row, band), predicted)
                squared_norm += dot(predicted, predicted)
                dot_product += dot(predicted, load(work.targets, (row, band)))
            work.norms[rule, row] = math.sqrt(squared_norm)
            work.cosines[rule, row] = dot_product / work.norms[rule, row]
            if row < known_rows:
                work.confidence[rule] += work.cosines[rule, row]
        if row == known_rows - 1:
            _apply_softmax(work.confidence, 1 / (known_rows * params.temperature), work.confidence)


@_inline
def _apply_softmax(logits: Float32s, scale: float, out: Float32s) -> None:
    """Write softmax(`scale` · `logits`) to `out`.

    Entries below MIN_PROBABILITY times the largest become 0, which avoids slow subnormal numbers.
    """
    max_logit, total = logits[0], float32(0)
    for logit in logits:
        max_logit = logit if logit > max_logit else max_logit
    for i in range(len(logits)):
        exponent = (logits[i] - max_logit) * float32(scale)
        out[i] = math.exp(exponent) if exponent > math.log(MIN_PROBABILITY) else float32(0)
        total += out[i]
    for i in range(len(logits)):
        out[i] /= total


@_inline
def _find_best_rule(confidence: Float32s) -> int:
    best_rule = 0
    for rule in range(len(confidence)):
        best_rule = rule if confidence[rule] > confidence[best_rule] else best_rule
    return best_rule


@_inline
def _select_rule(confidence: Float32s, selected_rule: int) -> None:
    """Make `confidence` one-hot at `selected_rule`, which turns eq. 8 into eq. 7."""
    for rule in range(len(confidence)):
        confidence[rule] = rule == selected_rule


@_inline
def _estimate_panel(work: Workspace, row: int, band_count: int) -> float:
    """Write the confidence-weighted prediction for `row` (eq. 8) to `work`, and return its norm."""
    for band in range(band_count):
        total = make_zeros()
        for rule in range(len(work.confidence)):
            total = bundle(total, work.confidence[rule], load(work.predictions, (rule, row, band)))
        store(work.estimates, (row, band), total)
    return _compute_norm(work.estimates, row, band_count)


@_compile_cached
def score_candidates(
    params: Parameters,
    data: Inputs,
    order: NDArray[np.int64],
    is_repeat: NDArray[np.bool_],
    work: Workspace,
    scores: Float32s,
    confidence: Float32s,
) -> None:
    """Write the cosines under `params` to `scores`, (n, candidate), and `confidence`, (n, rule).

    `data` has one channel, whose panels are the context and then any number of candidates.
    `is_repeat` marks the puzzles of `order` with the same context as the previous one, for which
    the estimate in `work` is reused.
    """
    channel, last_row = np.int64(0), np.int64(ROW_COUNT - 1)
    band_count, norm = data.band_counts[0], 0.0
    for index in range(len(order)):
        puzzle = order[index]
        if not is_repeat[index]:
            _evaluate_rules(params, data, puzzle, channel, last_row, work)
            if params.sampling:
                _select_rule(work.confidence, _find_best_rule(work.confidence))
            norm = _estimate_panel(work, last_row, band_count)
        for rule in range(len(params.weights)):
            confidence[puzzle, rule] = work.confidence[rule]
        for candidate in range(scores.shape[1]):
            panel = ROW_COUNT * params.template.columns - 1 + candidate
            squared_norm, dot_product = float32(MIN_SQUARED_NORM), float32(0)
            for band in range(band_count):
                gain = load(data.gains, (channel, band))
                vector = bind(gain, _encode_panel(data, puzzle, channel, panel, band))
                squared_norm += dot(vector, vector)
                dot_product += dot(vector, load(work.estimates, (last_row, band)))
            scores[puzzle, candidate] = dot_product / (norm * math.sqrt(squared_norm))


@_inline
def _sample_rule(confidence: Float32s, uniform: float) -> int:
    """Return the rule at which the cumulative `confidence` exceeds `uniform`, in [0, 1)."""
    sampled_rule, cumulative = 0, 0.0
    for rule in range(len(confidence)):
        if cumulative <= uniform and confidence[rule] > 0:
            sampled_rule = rule
        cumulative += confidence[rule]
    return sampled_rule


@_inline
def _compute_loss_gradient(work: Workspace, band_count: int) -> None:
    """Write the gradient of eq. 9 with respect to the estimates to `work.estimates`."""
    for row in range(ROW_COUNT):
        norm, dot_product = _estimate_panel(work, row, band_count), float32(0)
        for band in range(band_count):
            dot_product += dot(load(work.estimates, (row, band)), load(work.targets, (row, band)))
        for band in range(band_count):
            target, estimate = load(work.targets, (row, band)), load(work.estimates, (row, band))
            grad = bundle(make_zeros(), -1 / (ROW_COUNT * norm), target)
            grad = bundle(grad, dot_product / (ROW_COUNT * norm**3), estimate)
            store(work.estimates, (row, band), grad)


@_inline
def _add_formula_gradient(
    template: Template, work: Workspace, rule: int, row: int, band: int, grad: Band, out: Weights
) -> None:
    """Backpropagate `grad` from the last result of `_predict_panel`, and add it to `out`."""
    formula, half = template.formula_indices[row], template.term_count // 2
    for step in range(half):
        term = half - 1 - step
        bound, unbound = load(work.terms, (term, 0)), load(work.terms, (term, 1))
        pair_grad = unbind(grad, load(work.terms, (term, 2)))
        bound_grad, unbound_grad = bind(pair_grad, unbound), unbind(bound, pair_grad)
        for i in range(out.shape[3]):
            panel = load(work.panels, (band, template.input_panels[row, i]))
            out[rule, formula, term, i] += dot(bound_grad, panel)
            out[rule, formula, half + term, i] += dot(unbound_grad, panel)
        grad = unbind(grad, unbind(bound, unbound))


@_compile_cached
def _add_gradient(
    params: Parameters, data: Inputs, channel: int, work: Workspace, out: Weights
) -> None:
    """Add to `out` the weight gradient of the loss on the matrix in `work`."""
    band_count = data.band_counts[channel]
    _compute_loss_gradient(work, band_count)
    for rule in range(len(params.weights)):
        confidence = work.confidence[rule]
        if confidence == 0:
            continue
        # The second term of the softmax gradient is 0, because a cosine's gradient is orthogonal
        # to its argument. For a rule with confidence 1, the first term is 0 too.
        cosine_grad = float32(0)
        for row in range(ROW_COUNT if confidence < 1 else 0):
            for band in range(band_count):
                predicted = load(work.predictions, (rule, row, band))
                cosine_grad += dot(load(work.estimates, (row, band)), predicted)
        cosine_grad *= confidence / float32(ROW_COUNT * params.temperature)
        for row in range(ROW_COUNT):
            norm, cosine = work.norms[rule, row], work.cosines[rule, row]
            for band in range(band_count):
                gain = load(data.gains, (channel, band))
                predicted = _predict_panel(params, work, rule, row, band, gain)
                grad = bundle(make_zeros(), confidence, load(work.estimates, (row, band)))
                grad = bundle(grad, cosine_grad / norm, load(work.targets, (row, band)))
                grad = bundle(grad, -cosine_grad * cosine / (norm * norm), predicted)
                _add_formula_gradient(params.template, work, rule, row, band, grad, out)


@_inline
def _apply_adam(state: Float32s, step: int, learning_rate: float, matrix_count: int) -> None:
    """Update `state`, (5, term, input), from its weight gradient summed over `matrix_count`."""
    logits, weights, grad = state[0], state[1], state[2]
    for term in range(len(logits)):
        mean = float32(0)
        for i in range(logits.shape[1]):
            mean += weights[term, i] * grad[term, i]
        for i in range(logits.shape[1]):
            grad[term, i] = weights[term, i] * (grad[term, i] - mean) / float32(matrix_count)
    step_size = float32(learning_rate / (1 - BETA1**step))
    correction = float32(1 / (1 - BETA2**step))
    # m and v are Adam's first and second moments.
    flat_logits, flat_grad, m, v = state[0].flat, state[2].flat, state[3].flat, state[4].flat
    for i in range(logits.size):
        g = flat_grad[i] + float32(1e-16)  # keeps an unused rule's moments from becoming subnormal
        m[i] += float32(1 - BETA1) * (g - m[i])
        v[i] += float32(1 - BETA2) * (g * g - v[i])
        flat_logits[i] -= step_size * m[i] / (math.sqrt(v[i] * correction) + float32(EPSILON))
        flat_grad[i] = 0
    for term in range(len(logits)):
        _apply_softmax(logits[term], 1.0, weights[term])


@_compile_cached
def train_epoch(
    params: Parameters,
    state: Float32s,
    step_count: int,
    batch_size: int,
    learning_rate: float,
    data: Inputs,
    order: NDArray[np.int64],
    uniforms: NDArray[np.float64],
    work: Workspace,
) -> None:
    """Run Adam on the matrices of `data` in `order`, with `batch_size` and `learning_rate`.

    Args:
        params: The parameters, whose weights must be the view `state[1]`.
        state: From `initialize_state`. It is updated in place.
        step_count: The number of earlier Adam steps.
        uniforms: (len(order), channel) random numbers in [0, 1), which sample the rules.
        work: From `allocate_workspace`.
    """
    weights, gradient, channel_count = state[1], state[2], len(data.band_counts)
    term_state = state.reshape(len(state), weights.size // weights.shape[3], weights.shape[3])
    for batch in range((len(order) + batch_size - 1) // batch_size):
        indices = range(batch * batch_size, min((batch + 1) * batch_size, len(order)))
        for index in indices:
            for channel in range(channel_count):
                _evaluate_rules(params, data, order[index], channel, np.int64(ROW_COUNT), work)
                if params.sampling:
                    rule = _sample_rule(work.confidence, uniforms[index, channel])
                    _select_rule(work.confidence, rule)
                _add_gradient(params, data, channel, work, gradient)
        _apply_adam(term_state, step_count + batch + 1, learning_rate, len(indices) * channel_count)
