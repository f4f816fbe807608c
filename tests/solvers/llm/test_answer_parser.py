import numpy as np
import pytest

from harness.core.layout import CONSTELLATIONS
from solvers._llm.answer_parser import count_agreements, parse_answer, split_channels
from solvers._llm.prompts import build_questions
from tests.helpers.llm_stub import make_problems


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("5", "5"),
        (" **5**.\n", "5"),
        ("Each row adds 1.\n\n5", "5"),
        ("Answer: 5", "5"),
        ("**Answer:** 512\nThe step is 1.", "512"),
        ("The missing value is 5, as 2 + 3 = 5.", "5"),
        ("The answer is 4. No, wait. The answer is:\n5", "5"),
        (r"So $\boxed{5}$", "5"),
        ("<think>Answer: 4</think>5", "5"),
        ("so the answer is 4</think>\nAnswer: 5", "5"),
        ("[THINK]the answer is 4[/THINK]5", "5"),
        ("Answer: 7\n\nThe missing value is 2 more than the previous one.", "7"),
        ("Answer: 7\nThis answer is in line with row 1.", "7"),
        ("Answer: 4\nNo, the answer is 5.", "5"),
        ("The missing value is 4 if it rises. It is a sum.\n\n**Final Answer**\n\n7", "7"),
        ("In row 2 the missing value is 3.\nAnswer: \\boxed{\\text{7}}", "7"),
        ("Maybe the answer is 4. Hmm, no.\nAnswer: 2 + 3 = 5", "5"),
        ("Answer: 8 \N{MINUS SIGN} 3 = 5", "5"),
        ("Answer: 2 * 3 = 6", "6"),
        ("Answer: 5 (as 2 + 3 = 5)", "5"),
        ("Answer: 5 (2 + 3 = 5)", "5"),
        ("Answer: 5 (5 + 3 = 8)", "5"),
        ("Answer: 5\r\nDone.", "5"),
        (r"__Answer:__ \(\mathbf{5}\)", "5"),
        (r"\text{Answer: } 5", "5"),
        (r"Answer: \((3,\,0.2,\,50)\)", "(3,0.2,50)"),
        ("Answer: (3,0.2,50)\nThe missing type is 3.", "(3,0.2,50)"),
        ("Answer: [3,5]", "[3, 5]"),
        ("Answer: (3, 0.20, 50)", "(3,0.2,50)"),
        ("Answer: A (3,0.2,0)/B [-,(4,0.1,10),-,-]", "A (3,0.2,0) / B [-, (4,0.1,10), -, -]"),
    ],
)
def test_answer_is_parsed(text, value):
    assert parse_answer(text, value) == split_channels(value)


@pytest.mark.parametrize(
    ("text", "example"),
    [
        ("", "5"),
        ("I cannot complete row 3", "5"),
        ("I am missing row 3.", "5"),
        ("<think>Answer: 5", "5"),
        ("<think>Answer: 5</think>", "5"),
        ("Answer: 41 or 5", "5"),
        ("Answer: 2 + 3", "5"),
        ("Answer: 2*3", "5"),
        ("Answer: 4, or 5", "5"),
        ("The missing value is 9 minus 4, which is 5.", "5"),
        ("Maybe the answer is 4.\nAnswer: unknown", "5"),
        ("Answer:\n1. Row 1 adds one.", "5"),
        ("Answer: [1, 0, 1]", "[1, 0, 1, 0]"),
        ("Answer: 1, 2, 3", "5"),
        ("Answer: 5", "(3,0.2,50)"),
        ("Answer: (3,0.2)", "(3,0.2,50)"),
        ("Answer: [(3,0.2,50), -]", "[(3,0.2,50), -, -, -]"),
    ],
)
def test_ambiguous_or_malformed_reply_has_no_answer(text, example):
    assert parse_answer(text, example) is None


def test_set_ignores_order_and_repetition():
    assert parse_answer("Answer: [5, 3, 3]", "[4]", is_set=True) == split_channels("[3, 5]")


def test_vote_is_per_channel_and_counts_all_tied_values():
    answers = [split_channels(text) for text in ("(3,1,5)", "(3,2,6)", "(4,2,7)")]
    assert count_agreements(answers, ["(3,2,5)", "(3,2,7)", "(4,1,5)", "(4,1,9)"]) == [3, 3, 1, 0]


@pytest.mark.parametrize("constellation", CONSTELLATIONS)
def test_both_modes_give_equal_margins_for_the_same_answer(constellation):
    def compute_margins(questions):
        margins = np.zeros(8, int)
        for question in questions:
            reply = f"Answer: {question.candidates[2]}"
            answer = parse_answer(reply, question.candidates[0], question.is_set)
            scores = count_agreements([answer], question.candidates)
            margins += scores[2] - np.array(scores)
        return margins.tolist()

    problems = make_problems(constellation, 20)
    entangled, disentangled = (
        build_questions(problems, mode, {}) for mode in ("entangled", "disentangled")
    )
    assert list(map(compute_margins, entangled)) == list(map(compute_margins, disentangled))
