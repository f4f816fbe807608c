"""The learned mixture of formulas: scoring, explanations and its stored form."""

from dataclasses import astuple, dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np

from harness import Belief, Channel, Examples, Explanation, LearnedRule, Problems, Scores, Skip
from harness.core.beliefs import enumerate_values
from harness.core.layout import CANDIDATE_COUNT
from solvers._induce.formulas import STORED_NAMES, InducedFormula
from solvers._induce.likelihood import Ratios, compute_ratios, concatenate_panels, encode_panels
from solvers._induce.search import FormulaVector

_BATCH_SIZE = 2000
_POOLING_WEIGHT = 0.1  # of the mean counts of all attributes, which are added to each attribute's
_MIN_NOISE_WEIGHT = 1e-4  # keeps a channel that violates every formula from dominating the score
_SHARPNESS_GRID = (1, 2, 4, 16)


@dataclass
class FormulaMixture:
    """A mixture of formulas for each attribute.

    Attributes:
        formulas: The mixture components. The first is `NoRule`.
        counts: For each attribute, the expected number of training matrices of each formula.
        sharpness: The power to which input PMFs are raised.
    """

    # The field names are stored in saved solvers.
    formulas: list[InducedFormula]
    counts: dict[str, FormulaVector]
    sharpness: float = 1

    def to_state(self) -> dict[str, Any]:
        """Return the fields as plain data, which `harness.save` can store."""
        formulas = [(STORED_NAMES[type(formula)], *astuple(formula)) for formula in self.formulas]
        return vars(self) | {"formulas": formulas}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Return the mixture whose `to_state()` is `state`."""
        classes = {name: formula_class for formula_class, name in STORED_NAMES.items()}
        formulas = [classes[name](*fields) for name, *fields in state["formulas"]]
        return cls(formulas, state["counts"], state["sharpness"])

    def count_parameters(self) -> int:
        """Return the number of constants, moduli and mixture weights, plus 1 for `sharpness`."""
        integer_count = sum(len(f.constants) + bool(f.modulus) for f in self.formulas)
        return integer_count + len(self.formulas) * len(self.counts) + 1

    def calibrate_sharpness(self, examples: Examples) -> Self:
        """Return the mixture whose `sharpness` maximizes the likelihood of `examples.answers`.

        This corrects underconfident PMFs.
        """
        if examples.problems.is_certain:
            return self

        def compute_log_likelihood(mixture: FormulaMixture) -> float:
            scores = mixture.score(examples.problems)
            answer_scores = scores[np.arange(len(examples)), examples.answers]
            return (answer_scores - np.logaddexp.reduce(scores, axis=1)).sum()

        mixtures = (replace(self, sharpness=power) for power in _SHARPNESS_GRID)
        return max(mixtures, key=compute_log_likelihood)

    def score(self, problems: Problems) -> Scores:
        """Return the sum over channel groups of log sum_f weight_f * ratio_f for `problems`."""
        expected, actual = self.formulas[0].columns, problems.layout.columns
        if expected != actual:
            raise Skip(f"its formulas are for rows of {expected} columns, not {actual}")
        scores = np.zeros((len(problems), CANDIDATE_COUNT))
        for indices, batch in problems.iterate_batches(_BATCH_SIZE):
            for group in problems.layout.channel_groups:
                panels = {c: encode_panels(batch, c, self.sharpness) for c in group}
                likelihoods = [self._compute_joint(*item).sum(axis=-1) for item in panels.items()]
                scores[indices] += np.log(np.sum(likelihoods, axis=0))
        return scores

    def explain(self, problem: Problems) -> list[Explanation]:
        """Return each channel's most probable formula and value, given the context of `problem`."""
        explanations = []
        for group in problem.layout.channel_groups:
            predictions = [self._predict_value(problem, channel) for channel in group]
            best = group[np.argmax([posterior for posterior, _, _ in predictions])]
            for channel, (_, rule, value) in zip(group, predictions, strict=True):
                texts = (rule, value) if channel == best else (f"see {best.attribute}", "")
                explanations.append(Explanation(problem.layout.get_channel_name(channel), *texts))
        return explanations

    def list_rules(self) -> list[LearnedRule]:
        """Return the formulas except `NoRule`, most frequent first, each with its attributes."""
        rules, totals = [], self._total_counts
        for index in 1 + np.argsort(-totals[1:], kind="stable"):
            formula, threshold = self.formulas[index], 0.02 * totals[index]
            names = [name for name, counts in self.counts.items() if counts[index] > threshold]
            rules.append(LearnedRule(f"{', '.join(names)}: {formula}", name=formula.category))
        return rules

    @property
    def _total_counts(self) -> FormulaVector:
        return sum(self.counts.values(), np.zeros(len(self.formulas)))

    def _compute_joint(self, channel: Channel, panels: Belief) -> Ratios:
        """Return each formula's weight on `channel` times its ratio, (n, candidate, formula)."""
        pooled_counts = _POOLING_WEIGHT * self._total_counts / max(len(self.counts), 1)
        weights = self.counts.get(channel.attribute, 0) + pooled_counts
        weights[0] += _MIN_NOISE_WEIGHT * (weights.sum() + 1)
        return weights * compute_ratios(self.formulas, channel, panels)

    def _predict_value(self, problem: Problems, channel: Channel) -> tuple[float, str, str]:
        """Return the best formula's unnormalized posterior, its text and its predicted value."""
        panels, index = encode_panels(problem, channel, self.sharpness), np.s_[:, :-CANDIDATE_COUNT]
        context = Belief(panels.values[index], panels.probabilities[index])
        values = np.union1d(channel.plain_values, context.values)
        candidates = enumerate_values(values, context.values.shape[-1])
        (joint,) = self._compute_joint(channel, concatenate_panels(context, candidates))
        posterior, predictions = joint.mean(axis=0), values[joint.argmax(axis=0)]
        if (best := int(posterior.argmax())) == 0:
            return posterior[0], str(self.formulas[0]), "any"
        # Many formulas fit a constant matrix about equally well: report the one of lowest cost.
        is_equivalent = (predictions == predictions[best]) & (posterior > posterior[best] / 10)
        simplest = min(compress(self.formulas[1:], is_equivalent[1:]), key=lambda f: f.cost)
        value = channel.format_value(min(predictions[best], channel.high))
        return posterior[best], str(simplest), value
