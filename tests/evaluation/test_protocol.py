"""The golden test of PROTOCOL_VERSION: what solvers receive, and how their scores are graded.

If it fails, stored results no longer equal a fresh evaluation. Raise PROTOCOL_VERSION, and add the
new hashes and images under the new version. Never edit those of an existing version.
"""

import ast
import random
import re
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.core import beliefs, layout, rules
from harness.core.problems import iterate_slices
from harness.data.puzzles import Puzzles
from harness.results.schema import PROTOCOL_VERSION
from harness.tasks.noise import Smoothing
from harness.tasks.registry import load_task
from harness.tasks.splits import make_task
from harness.utils.hashing import compute_hash
from tests.helpers.tasks import make_pipeline

# Stored puzzles, because generated data is fingerprinted by content and may change freely.
FIXTURES = Path(__file__).parents[1] / "fixtures" / "protocol"
GOLDEN_HASHES = {
    1: {
        "helpers": "947c41af08b9bf63d465",
        "attributes": "923e6a7bd8714032141e",
        "pixels": "db38b11063351ed17930",
        "noise": "0aae72b0e150d082d911",
        "I-RAVEN-X": "a24d5783f53f82e73eb1",
    }
}


def list_arrays(problems):
    """Return all that an attribute solver can read from `problems`."""
    groups = [[asdict(channel) for channel in group] for group in problems.layout.channel_groups]
    arrays = [
        asdict(problems.layout),
        groups,
        problems.is_certain,
        problems.context,
        problems.candidates,
    ]
    for channel in problems.channels:
        arrays += [*problems.values(channel), *(a for b in problems.beliefs(channel) for a in b)]
        arrays += [*problems[1:3].pmfs(channel), list(channel.plain_values)]
        if channel.attribute not in ("position", "number"):
            arrays += problems.slot_values(channel)
    return arrays


@dataclass
class Recorder(harness.Solver):
    """Records its inputs, and returns scores with ties and abstentions."""

    reads: str = "attributes"

    def __post_init__(self):
        self.received = [np.random.random()]

    def record_problems(self, problems, runtime):
        self.received += [runtime.seed, runtime.device, random.random(), np.random.random()]
        if self.reads == "attributes":
            self.received += list_arrays(problems)
        else:
            # Not the pixels, whose rounding depends on the CPU: they have a test of their own.
            self.received += [problems._panels, *problems.distinct_images(4)[1]]

    def fit(self, train, val, runtime):
        for examples in train, val:
            self.record_problems(examples.problems, runtime)
            labels = [
                (asdict(channel), names.tolist()) for channel, names in examples.rules.items()
            ]
            self.received += [examples.answers, labels]
            if self.reads == "attributes":
                self.received += [
                    a for c in examples.problems.channels for a in examples.matrices(c)
                ]

    def score(self, problems, runtime):
        self.record_problems(problems, runtime)
        scores = np.random.randint(2, size=(len(problems), 8)).astype(np.float32)
        scores[0] = -np.inf
        return scores


def hash_job(task, reads="attributes"):
    pipeline = make_pipeline(Recorder(reads), task, seed=3)
    solver = pipeline.fit_solver(lambda: Recorder(reads))
    return compute_hash(*pipeline.evaluate_solver(solver).to_columns().values(), *solver.received)


def call_helpers(problems):
    """Return the output of each constant and function of `harness.core` that solvers import."""
    matrices = np.array(list(product(range(3), repeat=9))).reshape(-1, 3, 3)
    matrices = np.vstack([matrices, [np.arange(9).reshape(3, 3) * step for step in range(-3, 4)]])
    return {
        "PROGRESSION_STEPS": [rules.PROGRESSION_STEPS],
        "match_rules": [
            mask for steps in ((), (1,)) for mask in rules.match_rules(matrices, steps).values()
        ],
        "decode_position": [beliefs.decode_position(np.arange(512), 9)],
        "enumerate_values": beliefs.enumerate_values(np.arange(3), 2),
        "iterate_slices": [
            repr([*iterate_slices(7, 3)]),
            *(b.context for _, b in problems.iterate_batches(3)),
        ],
        **{
            name: [repr(getattr(layout, name))]
            for name in (
                "CANDIDATE_COUNT",
                "ROW_COUNT",
                "EMPTY",
                "RAVEN_ATTRIBUTES",
                "LAYOUT_ATTRIBUTES",
                "ENTITY_ATTRIBUTES",
            )
        },
    }


def test_golden_hashes_cover_every_helper_that_solvers_import():
    task = load_task("id/2x2", harness.open_data(FIXTURES / "iraven.npz"))
    imported = {
        alias.name
        for path in (FIXTURES.parents[2] / "solvers").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("harness.core")
        if node.module != "harness.core.limits"  # a bound changes no score
        for alias in node.names
        if not re.fullmatch(r"([A-Z][a-z]+)+", alias.name)  # a class or a type
    }
    assert imported and imported <= {"TRANSPORT", *call_helpers(task.make_problems(task.test))}


def compute_protocol_hashes():
    dataset = harness.open_data(FIXTURES / "iraven.npz")
    wide = harness.open_data(FIXTURES / "iraven_x.npz").load("center")
    tasks = {name: load_task(f"id/{name}", dataset) for name in dataset.constellations}
    noisy = [
        load_task(f"{name}/0.2", dataset) for name in ("smooth", "misread", "misread-likeliest")
    ]
    helpers = call_helpers(tasks["2x2"].make_problems(tasks["2x2"].test))
    return {
        "helpers": compute_hash(*(part for parts in helpers.values() for part in parts)),
        "attributes": compute_hash([hash_job(task) for task in tasks.values()]),
        "pixels": compute_hash([hash_job(task, "pixels") for task in (*tasks.values(), noisy[2])]),
        "noise": compute_hash([hash_job(task) for task in noisy]),
        "I-RAVEN-X": hash_job(replace(make_task(wide, wide), noise=Smoothing(0.51))),
    }


def test_inputs_and_grading_match_the_protocol_version():
    assert max(GOLDEN_HASHES) == PROTOCOL_VERSION
    assert compute_protocol_hashes() == GOLDEN_HASHES[PROTOCOL_VERSION]


def render_protocol_images():
    dataset, images = harness.open_data(FIXTURES / "iraven.npz"), {}
    for name in dataset.constellations:
        task = load_task(f"id/{name}", dataset, limit=1)
        problems = task.make_problems(task.test, pixels_only=True)
        distinct, (context_indices, _) = problems.distinct_images(20)
        images |= {name: problems.images().candidates, f"{name} small": distinct[context_indices]}
    return images


def test_images_match_the_protocol_version():
    with np.load(FIXTURES / f"images_v{PROTOCOL_VERSION}.npz") as expected:
        for name, images in render_protocol_images().items():
            assert images.dtype == np.uint8
            np.testing.assert_allclose(images.astype(int), expected[name], rtol=0, atol=2)


@pytest.mark.parametrize(
    ("target", "replacement"),
    [
        (f"{Puzzles.__module__}.Puzzles.get_rule_labels", lambda _: {}),
        ("harness.core.rules.PROGRESSION_STEPS", (-1, 1)),
        ("harness.tasks.noise._OFFSETS", np.array([0, 1, -1])),
        ("harness.evaluation.predictions.compute_tie_priorities", lambda _: np.uint64(0)),
    ],
)
def test_golden_hashes_detect_a_change_of_protocol(target, replacement, monkeypatch):
    expected = compute_protocol_hashes()
    monkeypatch.setattr(target, replacement)
    assert compute_protocol_hashes() != expected
