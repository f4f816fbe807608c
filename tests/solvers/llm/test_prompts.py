"""The prompts, against the golden file llm_prompts.txt."""

from pathlib import Path

import numpy as np

from harness import Examples, Problems
from harness.core.layout import CONSTELLATIONS, RAVEN_ATTRIBUTES, make_iraven_x_layout
from solvers._llm.prompts import build_questions, format_examples

MODES = ("disentangled", "entangled")
GOLDEN_PATH = Path(__file__).parents[2] / "fixtures" / "llm_prompts.txt"


def make_counting_puzzle(layout):
    """Return a puzzle whose levels increase by panel, and whose entity counts by column."""
    panels = np.full((1, layout.context_panel_count + 8, *layout.panel_shape), -1, np.int16)
    step = 1 if layout.attributes == RAVEN_ATTRIBUTES else 37
    for panel in range(panels.shape[1]):
        for index, component in enumerate(layout.components):
            for slot in range(min(len(component.slots), 1 + panel % 3)):
                offset = (panel + index + slot // 2) * step
                panels[0, panel, index, slot] = [
                    attribute.low + (offset + i) % (attribute.high - attribute.low + 1)
                    for i, attribute in enumerate(layout.attributes)
                ]
    return Problems(layout, panels)


def format_all_prompts():
    lines = []
    for name, layout in {**CONSTELLATIONS, "I-RAVEN-X": make_iraven_x_layout(10, 1000, 1)}.items():
        for mode in MODES:
            lines.append(f"\n## {name}, {mode}")
            for question in build_questions(make_counting_puzzle(layout), mode, {})[0]:
                lines.append(question.prompt + question.continuations[0])
    problems = make_counting_puzzle(CONSTELLATIONS["center"])
    examples = Examples(problems[[0, 0]], np.array([0, 7]), {})
    for mode in MODES:
        question = build_questions(problems, mode, format_examples(examples, mode))[0][0]
        lines += [f"\n## two examples, {mode}", question.prompt + question.continuations[0]]
        lines += [f"\n## chat, {mode}", build_questions(problems, mode, {})[0][0].message]
    return "\n".join(lines).lstrip() + "\n"


def test_prompts_match_the_golden_file():
    assert format_all_prompts() == GOLDEN_PATH.read_text(encoding="utf-8")


def test_question_with_identical_candidates_is_omitted():
    problems = make_counting_puzzle(CONSTELLATIONS["center"])
    panels = np.hstack([problems.context, problems.candidates])
    panels[:, 8:, ..., :2] = 1
    [[question]] = build_questions(Problems(problems.layout, panels), "disentangled", {})
    assert question.matrix == "row 1: 2, 3, 4; row 2: 5, 6, 7; row 3: 8, 9,"
