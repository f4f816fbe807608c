"""`harness show`: one puzzle, as an image and as text."""

from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image

import harness
from harness.data.generator.iraven_x import generate_iraven_x
from harness.errors import InputError
from harness.report.puzzle_view.figure import get_image_format, save_figure
from harness.report.puzzle_view.text import Prediction, format_puzzle
from tests.helpers.cli import run_harness
from tests.helpers.result_factory import get_dataset, get_test_split


@dataclass
class FixedPick(harness.Solver):
    choice: int = 0

    def score(self, problems, runtime):
        return np.eye(8)[[self.choice] * len(problems)]

    def explain(self, problem, runtime):
        return [harness.Explanation("size", r"$\rule{", str(self.choice))]


def test_command_renders_a_puzzle_with_a_solvers_explanation(tmp_path):
    process = run_harness("show", "--solvers", "nvsa", "--puzzle", 19, cwd=tmp_path)
    assert process.stdout.startswith("Puzzle 19 of center") and ": right" in process.stdout
    assert all(f"\n{attribute}: " in process.stdout for attribute in ("type", "size", "color"))
    image = np.asarray(Image.open(tmp_path / "puzzle.png").convert("L"))
    assert min(image.shape) > 500 and 0.02 < (image < 250).mean() < 0.5


def test_text_has_the_requested_puzzle_and_each_prediction(tmp_path):
    split = get_test_split("id/center")
    answer, colors = int(split.answers[3]), split.panels[3, :, 0, 0, 2].astype(str).tolist()
    solvers = [FixedPick(answer), FixedPick((answer + 1) % 8)]
    text = harness.show(solvers, puzzle=split.ids[3], data=get_dataset(), out=tmp_path / "p.pdf")
    context, candidates = (line.split() for line in text.split("\n") if line.startswith("color "))
    assert context[1:4] == colors[:3] and candidates[1:] == colors[8:]
    assert f"picks {answer}: right" in text and f"picks {(answer + 1) % 8}: wrong" in text
    assert rf"size: $\rule{{, predicts {answer}" in text
    assert (tmp_path / "p.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("name", ["puzzle.png", "p.pdf", "p.svg"])
def test_only_an_unedited_image_of_show_is_replaced(name, tmp_path, monkeypatch):
    path = tmp_path / name
    harness.show(data=get_dataset(), out=path)
    image = path.read_bytes()
    assert get_image_format(path) == path.suffix[1:]
    monkeypatch.setattr(FixedPick, "fit", lambda *_: pytest.fail("the solver was fitted"))
    for content in b"", b"mine", image[:100] + b"edit" + image[100:]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="another --out"):
            harness.show(FixedPick(), data=get_dataset(), out=path)
        assert path.read_bytes() == content


def test_show_replaces_no_symlink_or_directory(tmp_path):
    (tmp_path / "link.png").symlink_to("missing.png")
    (tmp_path / "directory.png").mkdir()
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="it exists"):
            get_image_format(path)


def test_position_is_a_binary_string():
    puzzle = get_test_split("id/2x2")[[0]]
    occupancy = (puzzle.panels[0, -8:, 0, :, 0] >= 0).astype(int).astype(str)
    lines = [line.split() for line in format_puzzle(puzzle, {}).split("\n")]
    assert ["position", *map("".join, occupancy)] in lines


def test_puzzle_without_images_is_shown_as_numbers(tmp_path):
    puzzle = generate_iraven_x(10, 1000, 2, count=10)[[0]]
    predictions = {
        "abstainer": Prediction(np.full(8, -np.inf), -1),
        "uniform": Prediction(np.zeros(8), 2),
    }
    save_figure(puzzle, predictions, tmp_path / "x.svg")
    text = format_puzzle(puzzle, predictions)
    assert " ".join(map(str, puzzle.panels[0, :10, 0, 0, 1])) in " ".join(text.split())
    assert "abstainer abstains" in text and "uniform picks 2 in a tie" in text
    assert "<svg" in (tmp_path / "x.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(("puzzle", "name", "hint"), [(0, "p.png", "8, 9"), (8, "p.doc", "pdf")])
def test_invalid_puzzle_id_or_format_is_rejected(puzzle, name, hint, tmp_path):
    with pytest.raises(InputError, match=hint):
        harness.show(puzzle=puzzle, data=get_dataset(), out=tmp_path / name)
    assert not list(tmp_path.iterdir())
