"""The base class of `vrf` and `arlc`. It imports numba only to fit, score or explain."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from harness import CANDIDATE_COUNT, Channel, Examples, InputError, Layout, Problems, Skip
from harness.core.parameters import PositiveFloat
from harness.core.solver import Description, Explanation, Runtime, Scores, Solver
from solvers._ablation import LayoutAblation, select_channels
from solvers._limits import (
    MAX_TOTAL_EPOCH_COUNT,
    BatchSize,
    EpochCount,
    RestartCount,
    RuleCount,
    check_product,
)
from solvers._vrf.codebooks import supports_ring_codebook
from solvers._vrf.rule_extraction import extract_rules, infer_rule_names
from solvers._vrf.templates import Template, Weights

if TYPE_CHECKING:
    from solvers._vrf.model import Model

SCORING_BATCH_SIZE = 4096
MIN_STEP_COUNT = 750  # about the number of Adam steps in which one restart converges
MAX_WIDE_VALIDATION_SIZE = 400  # with the wide codebook, a full split takes longer than training


@dataclass
class RuleLearner(Solver):
    """A solver that learns the weights of a template's formulas.

    The fitted state is `weights`, the rules' `names`, the number of `columns`, and `passes`, the
    number of epochs per restart. Saved solvers store these four names.

    Attributes:
        epochs: The number of epochs per restart; the best epoch on validation is selected. None
            means one epoch, or as many as give MIN_STEP_COUNT steps, and selects only the restart.
        restarts: The number of random initializations; the best on validation is selected.
        selection: "weighted" averages the rules by confidence (eq. 8); "sampling" uses one (eq. 7).
        layout: Which of position and number are trained on and scored.
        rules: The number of rules.
        learning_rate: Adam's learning rate.
        batch_size: The number of puzzles per Adam step.
        temperature: The softmax temperature of the rule confidence.
    """

    epochs: EpochCount | None = None
    restarts: RestartCount = 24
    selection: Literal["weighted", "sampling"] = "weighted"
    layout: LayoutAblation = "both"
    rules: RuleCount = 5
    learning_rate: PositiveFloat = 0.1
    batch_size: BatchSize = 4
    temperature: PositiveFloat = 0.01

    def __post_init__(self) -> None:
        check_product(self, ("restarts", "epochs"), MAX_TOTAL_EPOCH_COUNT)

    @abstractmethod
    def make_template(self, columns: int) -> Template:
        """Return the formula template for rows of `columns` panels, or raise Skip."""

    def fit(self, train: Examples, val: Examples, runtime: Runtime) -> None:
        self.columns = train.problems.layout.columns
        model, channels = self._build_model(), self._get_training_channels(train)
        steps_per_epoch = math.ceil(len(train) / self.batch_size)
        self.passes = self.epochs or math.ceil(MIN_STEP_COUNT / steps_per_epoch)
        trials = self._train_restarts(model, train, runtime.seed)
        if self.restarts == 1 and self.epochs in (1, None):
            (self.weights,) = trials
        else:
            self.weights = self._select_weights(model, trials, val if len(val) else train)
        self.names = infer_rule_names(model.template, self.weights, train, channels)

    def _train_restarts(self, model: "Model", train: Examples, seed: int) -> Iterator[Weights]:
        """Yield the final weights of each restart, or those of each epoch if `epochs` is set."""
        matrices = model.encode_matrices(train, self._get_training_channels(train))
        rng, trial_count = np.random.default_rng(seed), self.epochs or 1
        epochs_per_trial = self.passes // trial_count
        for _ in range(self.restarts):
            logits = model.template.sample_logits(self.rules, rng)
            orders = (
                np.concatenate([rng.permutation(len(train)) for _ in range(epochs_per_trial)])
                for _ in range(trial_count)
            )
            yield from model.train_weights(logits, matrices, orders, rng)

    def _select_weights(self, model: "Model", trials: Iterator[Weights], val: Examples) -> Weights:
        """Return the first of `trials` with the highest validation score on `val`."""
        val = val if supports_ring_codebook(val.problems.layout) else val[:MAX_WIDE_VALIDATION_SIZE]
        inputs = [model.encode_problems(val.problems, c) for c in self._get_training_channels(val)]
        return max(trials, key=lambda w: model.compute_validation_score(w, inputs, val.answers))

    def score(self, problems: Problems, runtime: Runtime) -> Scores:
        self._require_weights(problems.layout)
        model, scores = self._build_model(), np.zeros((len(problems), CANDIDATE_COUNT), np.float32)
        for indices, batch in problems.iterate_batches(SCORING_BATCH_SIZE):
            for channel in select_channels(problems.layout, self.layout):
                inputs = model.encode_problems(batch, channel)
                scores[indices] += model.score_candidates(self.weights, inputs)[0]
        return scores

    def explain(self, problem: Problems, runtime: Runtime) -> list[Explanation]:
        self._require_weights(problem.layout)
        model, explanations = self._build_model(), []
        rules = extract_rules(model.template, self.weights, self.names)
        for channel in select_channels(problem.layout, self.layout):
            inputs = model.encode_problems(problem, channel, all_values=True)
            (cosines,), (confidence,) = model.score_candidates(self.weights, inputs)
            name, rule = problem.layout.get_channel_name(channel), rules[confidence.argmax()]
            rule_text = f"{rule.name}: {rule.simplified} (weight {confidence.max():.2f})"
            explanations.append(Explanation(name, rule_text, _format_prediction(cosines, channel)))
        return explanations

    def describe(self) -> Description:
        template = self.make_template(self.columns)
        last_row = self.weights[:, template.formula_indices[-1]]
        weights_per_rule = template.term_count * int(template.input_mask.sum())
        return Description(
            parameters=self.rules * weights_per_rule if self.learns else 0,
            epochs=self.passes if self.learns else None,
            approach="predictive",
            method=f"best of {self.restarts} starts" if self.learns and self.restarts > 1 else "",
            rules=extract_rules(template, self.weights, self.names),
            weights={f"rule {i}": matrix.tolist() for i, matrix in enumerate(last_row, 1)},
        )

    def _get_training_channels(self, examples: Examples) -> list[Channel]:
        """Return the scored channels, without confounders if `examples` has rule labels."""
        channels = select_channels(examples.problems.layout, self.layout)
        return [channel for channel in channels if channel in examples.rules] or channels

    def _build_model(self) -> "Model":
        template = self.make_template(self.columns)  # may raise Skip, which needs no numba
        from solvers._vrf.model import Model

        temperature, sampling = float(self.temperature), self.selection == "sampling"
        return Model(template, temperature, sampling, self.learning_rate, self.batch_size)

    def _require_weights(self, layout: Layout) -> None:
        """Raise InputError if there are no `weights`, or Skip if they do not fit `layout`."""
        if not hasattr(self, "weights"):
            raise InputError(f"{type(self).__name__} has no rules yet: fit it first")
        if layout.columns != self.columns:
            raise Skip(f"it learned formulas for {self.columns} columns, not {layout.columns}")


def _format_prediction(cosines: np.ndarray, channel: Channel) -> str:
    """Return the values of `channel` with maximal `cosines`: 3x3 positions can share a code."""
    if cosines.max() < 1e-3:
        return "no value in range"
    values = channel.low + np.flatnonzero(np.isclose(cosines, cosines.max()))
    return " or ".join(channel.format_value(int(value)) for value in values)
