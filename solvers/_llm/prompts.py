"""Puzzles as text, after Hu et al. 2023. Every backend's prompts are built here."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from harness import Channel, Examples, Layout, Problems, Skip
from harness.core.beliefs import Values, decode_position
from harness.core.layout import CANDIDATE_COUNT, EMPTY, LAYOUT_ATTRIBUTES, RAVEN_ATTRIBUTES

PREAMBLE = "let's think step by step. "
INSTRUCTION = (
    "Complete the Raven's progressive matrix: find the value that replaces the question mark. "
    'End your reply with "Answer:" and that value, written like the others.\n'
)
WHOLE_PANEL = "panel"
BATCH_SIZE = 2000

Prefixes = dict[str, str]
"""The text of the in-context examples, by the subject of the questions that it precedes."""
PanelTexts = list[list[str]]
"""The text of each puzzle's panels: the context, then the candidates."""


class Question(NamedTuple):
    """One incomplete matrix as text.

    Attributes:
        subject: A channel's name, or WHOLE_PANEL.
        matrix: The in-context examples, then the context up to the missing panel.
        candidates: The text of each candidate.
    """

    subject: str
    matrix: str
    candidates: list[str]

    @property
    def prompt(self) -> str:
        """The text that precedes a scored continuation."""
        return PREAMBLE + self.matrix

    @property
    def continuations(self) -> list[str]:
        """The scored text of each candidate."""
        return [f" {candidate};" for candidate in self.candidates]

    @property
    def is_set(self) -> bool:
        """Whether the answer is the set of a panel's distinct values, not one item per slot."""
        return self.subject != WHOLE_PANEL and not self.subject.endswith("position")

    @property
    def message(self) -> str:
        """The text for a chat model."""
        return f"{INSTRUCTION}{self.matrix} ?"


QuestionBatches = Iterator[list[tuple[int, Question]]]
"""Batches of (puzzle index, question)."""


def build_questions(problems: Problems, mode: str, examples: Prefixes) -> list[list[Question]]:
    """Return the questions in `mode` for each of `problems`, after the in-context `examples`.

    A question on which all candidates agree is omitted.
    """
    questions: list[list[Question]] = [[] for _ in range(len(problems))]
    for subject, texts in _format_subjects(problems, mode).items():
        if examples and subject not in examples:
            raise Skip(f"the training puzzles have no {subject} to show as an example")
        for puzzle_questions, panels in zip(questions, texts, strict=True):
            context, candidates = panels[:-CANDIDATE_COUNT], panels[-CANDIDATE_COUNT:]
            if len(set(candidates)) > 1:
                matrix = examples.get(subject, "") + _format_rows(context, problems.layout) + ","
                puzzle_questions.append(Question(subject, matrix, candidates))
    return questions


def iterate_question_batches(problems: Problems, mode: str, examples: Prefixes) -> QuestionBatches:
    """Yield `build_questions(problems, mode, examples)` for BATCH_SIZE puzzles at a time."""
    for indices, batch in problems.iterate_batches(BATCH_SIZE):
        puzzles = enumerate(build_questions(batch, mode, examples), indices.start)
        yield [(index, question) for index, questions in puzzles for question in questions]


def format_examples(examples: Examples, mode: str) -> Prefixes:
    """Return the solved `examples` in `mode`, by subject, with one complete matrix per line."""
    layout, prefixes = examples.problems.layout, Prefixes()
    for subject, texts in _format_subjects(examples.problems, mode).items():
        pairs = zip(texts, examples.answers - CANDIDATE_COUNT, strict=True)
        matrices = ([*panels[:-CANDIDATE_COUNT], panels[answer]] for panels, answer in pairs)
        prefixes[subject] = "".join(f"{_format_rows(matrix, layout)};\n" for matrix in matrices)
    return prefixes


def _format_rows(panels: Sequence[str], layout: Layout) -> str:
    starts = enumerate(range(0, len(panels), layout.columns), 1)
    return "; ".join(f"row {row}: {', '.join(panels[i : i + layout.columns])}" for row, i in starts)


def _format_subjects(problems: Problems, mode: str) -> dict[str, PanelTexts]:
    if not problems.is_certain:
        raise Skip("a prompt has one value per attribute, so it cannot express uncertain input")
    if mode == "entangled":
        return {WHOLE_PANEL: _format_whole_panels(problems)}
    get_name = problems.layout.get_channel_name
    return {get_name(channel): _format_channel(problems, channel) for channel in problems.channels}


def _get_slot_values(problems: Problems, channel: Channel) -> Values:
    """Return the number written for each slot, (n, panel, slot). A triangle is 3, a square 4."""
    values = np.hstack(problems.slot_values(channel))
    is_shape = channel.attribute == "type" and problems.layout.attributes == RAVEN_ATTRIBUTES
    return np.where(values == EMPTY, EMPTY, values + 2) if is_shape else values


def _format_channel(problems: Problems, channel: Channel) -> PanelTexts:
    """Return `3` for a count or a single slot; on a grid, `[1, 0, 0, 1]` or the set `[3, 5]`."""
    if channel.attribute in LAYOUT_ATTRIBUTES:
        values = np.hstack(problems.values(channel))
        if channel.attribute == "position":
            values = decode_position(values, channel.slot_count).astype(int)
        return [[str(panel) for panel in puzzle] for puzzle in values.tolist()]
    puzzles = _get_slot_values(problems, channel).tolist()
    if channel.slot_count == 1:
        return [[str(panel[0]) for panel in puzzle] for puzzle in puzzles]
    return [[str(sorted({*panel} - {EMPTY})) for panel in puzzle] for puzzle in puzzles]


def _format_whole_panels(problems: Problems) -> PanelTexts:
    """Return `(3,0.2,50)`; on a grid, `[(3,0.2,50), -, -, -]`; for two components, `A x / B y`."""
    layout, components = problems.layout, []
    is_raven = layout.attributes == RAVEN_ATTRIBUTES
    channels = [c for c in layout.channels if c.attribute not in LAYOUT_ATTRIBUTES]
    for index in range(len(layout.components)):
        values = [_get_slot_values(problems, c) for c in channels if c.component == index]
        puzzles = np.stack(values, axis=-1).tolist()
        components.append([[_format_slots(slots, is_raven) for slots in p] for p in puzzles])
    if len(components) == 1:
        return components[0]
    puzzles = zip(*components, strict=True)
    return [[f"A {a} / B {b}" for a, b in zip(*puzzle, strict=True)] for puzzle in puzzles]


def _format_slots(entities: list[list[int]], has_raven_attributes: bool) -> str:
    slots = [_format_entity(entity, has_raven_attributes) for entity in entities]
    return slots[0] if len(slots) == 1 else f"[{', '.join(slots)}]"


def _format_entity(values: list[int], has_raven_attributes: bool) -> str:
    if values[0] == EMPTY:
        return "-"
    if has_raven_attributes:
        corners, size, color = values
        return f"({corners},{size / 10},{color * 10})"
    return f"({','.join(map(str, values))})"
