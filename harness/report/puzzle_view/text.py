"""One puzzle and the solvers' predictions, as text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness.core.beliefs import compute_channel_values, compute_slot_values
from harness.core.layout import CANDIDATE_COUNT, EMPTY, LAYOUT_ATTRIBUTES, Channel
from harness.core.problems import iterate_slices
from harness.core.solver import Explanation, Scores
from harness.data.puzzles import Puzzles
from harness.report.formats.terminal import format_table
from harness.report.table_model import Cell, Column, Table, make_text_columns
from harness.results.schema import ABSTAINED


class Prediction(NamedTuple):
    """A solver's `scores` (8,) on one puzzle, its `pick` or ABSTAINED, and its `explanations`."""

    scores: Scores
    pick: int
    explanations: Sequence[Explanation] = ()

    def format_outcome(self, answer: int) -> str:
        """Return the pick, and whether it is `answer`, as a phrase."""
        if self.pick == ABSTAINED:
            return "abstains"
        tie = " in a tie" if (self.scores == self.scores[self.pick]).sum() > 1 else ""
        return f"picks {self.pick}{tie}: {'right' if self.pick == answer else 'wrong'}"

    def format_explanations(self) -> list[str]:
        """Return a line for each explanation."""
        return [
            f"{item.channel}: {item.rule}"
            + (f", predicts {item.prediction}" if item.prediction else "")
            for item in self.explanations
        ]


def format_title(puzzle: Puzzles) -> str:
    """Return the id, the layout and the answer of `puzzle`, as a title."""
    return f"Puzzle {puzzle.ids[0]} of {puzzle.layout.name}: the answer is {puzzle.answers[0]}"


def format_channels(puzzle: Puzzles) -> dict[str, list[str]]:
    """Return each panel's value in `puzzle`, starting with the context, by channel name."""
    layout = puzzle.layout
    return {layout.get_channel_name(c): _format_channel(puzzle, c) for c in layout.channels}


def _format_channel(puzzle: Puzzles, channel: Channel) -> list[str]:
    """Return each panel's value. Entities with different values are listed in slot order."""
    if channel.attribute in LAYOUT_ATTRIBUTES:
        values = compute_channel_values(puzzle.panels, puzzle.layout, channel)[0]
        return [channel.format_value(value) for value in values]
    slot_values = compute_slot_values(puzzle.panels, puzzle.layout, channel)[0]
    panels = [[channel.format_value(v) for v in slots if v != EMPTY] for slots in slot_values]
    return [",".join(texts if len(set(texts)) > 1 else texts[:1]) for texts in panels]


def format_panels(puzzle: Puzzles) -> list[str]:
    """Return each panel of `puzzle` with a line per channel, for a layout without images."""
    return ["\n".join(texts) for texts in zip(*format_channels(puzzle).values(), strict=True)]


def get_rule_names(puzzle: Puzzles) -> dict[str, str]:
    """Return the rule of each labeled channel of `puzzle`, by channel name."""
    labels = puzzle.get_rule_labels().items()
    return {puzzle.layout.get_channel_name(c): str(names[0]) for c, names in labels if names[0]}


def format_puzzle(puzzle: Puzzles, predictions: Mapping[str, Prediction]) -> str:
    """Return `puzzle`, and the `predictions` by solver label, as tables for a terminal."""
    rules, column_count = get_rule_names(puzzle), puzzle.layout.columns
    context, candidates = [], []
    for name, texts in format_channels(puzzle).items():
        matrix = [*texts[:-CANDIDATE_COUNT], "?"]
        first, *others = (matrix[row] for row in iterate_slices(len(matrix), column_count))
        rows = [[name, *first, rules.get(name, "")], *(["", *row, ""] for row in others)]
        context.append([[Cell(text) for text in row] for row in rows])
        candidates.append([Cell(text) for text in (name, *texts[-CANDIDATE_COUNT:])])
    columns = make_text_columns("Context", "Rule")
    columns[1:1] = [Column("")] * column_count
    paragraphs = [format_table(Table("", format_title(puzzle), columns, context))]
    columns = make_text_columns("") + [Column(str(index)) for index in range(CANDIDATE_COUNT)]
    paragraphs.append(format_table(Table("", "Candidates", columns, [candidates])))
    for solver, prediction in predictions.items():
        scores = enumerate(prediction.scores)
        cells = [Cell(f"{score:.4g}", is_bold=index == prediction.pick) for index, score in scores]
        title = f"{solver} {prediction.format_outcome(puzzle.answers[0])}"
        table = Table("", title, columns, [[[Cell("score"), *cells]]])
        paragraphs.append(format_table(table, prediction.format_explanations()))
    return "\n\n".join(paragraphs)
