"""Generated puzzles are indistinguishable from official ones, by methods that detect a bias."""

from dataclasses import replace

import numpy as np
import pytest

from harness.core.layout import CONSTELLATIONS
from harness.data.generator import I_RAVEN, generate, matrices
from tests.helpers.official_data import load_official_puzzles, requires_official_data
from tests.helpers.puzzle_features import compute_classifier_auc, compute_p_values

MAX_AUC = 0.53
SIGNIFICANCE_LEVEL = 0.001  # for all the tests on one constellation together (Bonferroni)


def find_differences(generated, reference):
    p_values = compute_p_values(generated, reference)
    return {name: p for name, p in p_values.items() if p < SIGNIFICANCE_LEVEL / len(p_values)}


def generate_with_fewer_steps(count, monkeypatch):
    colors = [rule for rule in I_RAVEN.color if getattr(rule, "step", 0) != 2]
    return generate("2x2", count, rules=replace(I_RAVEN, color=colors))


def generate_more_uniform(count, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(matrices, "UNIFORM_PROBABILITY", 0.4)
        return generate("2x2", count)


def generate_with_new_candidate_angles(count, monkeypatch):
    puzzles = generate("2x2", count)
    angles = puzzles.panels[::5, 8:, ..., 3]
    angles[angles >= 0] = np.random.default_rng(0).integers(8, size=(angles >= 0).sum())
    return puzzles


BIASED_GENERATORS = [
    generate_with_fewer_steps,
    generate_more_uniform,
    generate_with_new_candidate_angles,
]


@requires_official_data
@pytest.mark.parametrize("constellation", CONSTELLATIONS)
def test_distributions_agree_with_the_official_data(constellation):
    assert find_differences(generate(constellation), load_official_puzzles(constellation)) == {}


@pytest.mark.slow
@requires_official_data
@pytest.mark.parametrize("constellation", CONSTELLATIONS)
def test_classifier_cannot_distinguish_generated_from_official_data(constellation):
    auc = compute_classifier_auc(generate(constellation), load_official_puzzles(constellation))
    print(f"{constellation}: AUC {auc:.3f}")
    assert auc <= MAX_AUC


@pytest.mark.parametrize("generate_biased", BIASED_GENERATORS)
def test_statistics_detect_a_biased_generator(generate_biased, monkeypatch):
    assert find_differences(generate_biased(3000, monkeypatch), generate("2x2", 3000, seed=1))


@pytest.mark.slow
@pytest.mark.parametrize("generate_biased", BIASED_GENERATORS)
def test_classifier_detects_a_biased_generator(generate_biased, monkeypatch):
    auc = compute_classifier_auc(generate_biased(10_000, monkeypatch), generate("2x2", seed=1))
    print(f"{generate_biased.__name__}: AUC {auc:.3f}")
    assert auc > MAX_AUC
