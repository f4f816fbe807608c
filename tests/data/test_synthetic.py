"""The default dataset, and datasets generated on request."""

import numpy as np

from harness import generate_data
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import UNFAMILIAR, generate
from harness.data.generator.iraven_x import generate_iraven_x
from harness.data.synthetic import get_default_dataset


def test_other_rules_keep_their_labels():
    generated = generate_data(count=20, constellations="center", rules=UNFAMILIAR).load("center")
    for channel, labels in generate("center", 20, rules=UNFAMILIAR).get_rule_labels().items():
        assert generated.get_rule_labels()[channel].tolist() == labels.tolist()


def test_generated_data_has_the_puzzles_of_the_built_in_tasks():
    assert generate_data(count=20).load("2x2").fingerprint == (
        get_default_dataset(20).load("2x2").fingerprint
    )
    generated, built_in = (
        generate_data(count=20, columns=10).load("center"),
        generate_iraven_x(count=20),
    )
    for split in ("train", "val", "test"):
        np.testing.assert_array_equal(
            generated.get_split(split).panels, built_in.get_split(split).panels
        )


def test_default_dataset_generates_each_constellation_once_and_writes_nothing(
    monkeypatch, tmp_path
):
    calls = []

    def record_call(name, count):
        calls.append(name)
        return generate(name, count)

    monkeypatch.setenv("RAVEN_HARNESS_CACHE", str(tmp_path))
    monkeypatch.setattr("harness.data.synthetic.generate", record_call)
    dataset = get_default_dataset.__wrapped__(20)
    assert (dataset.constellations, calls) == (tuple(CONSTELLATIONS), [])
    assert dataset.load("2x2") is dataset.load("2x2")
    assert calls == ["2x2"]
    assert not any(tmp_path.iterdir())


def test_default_dataset_is_fingerprinted_by_content():
    assert get_default_dataset(20).fingerprint == generate_data(count=20).fingerprint
    assert get_default_dataset(20).fingerprint != get_default_dataset(21).fingerprint
