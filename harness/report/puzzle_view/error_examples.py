"""Examples of the puzzles that a solver answered incorrectly, for the HTML page."""

import io

import numpy as np
from PIL import Image

from harness.benchmarks.registry import find_renderer
from harness.core.problems import Images
from harness.data.puzzles import Puzzles
from harness.report.puzzle_view.text import format_channels, format_panels, get_rule_names
from harness.report.section import ReportSection
from harness.results.schema import Job, Records

_MAX_EXAMPLES_PER_SOLVER = 3


class ErrorExample:
    """An incorrectly answered puzzle in the `records` of `job` on the test `split`.

    `error_index` counts the errors cyclically.

    Attributes:
        panels: A PNG file for each panel, or its values as text if the layout has no images.
        channel_names: What the lines of a text panel stand for. Empty with images.
    """

    def __init__(self, job: Job, records: Records, split: Puzzles, error_index: int) -> None:
        index = int(np.flatnonzero(~records.correct).take(error_index, mode="wrap"))
        self.job, self.puzzle, renderer = job, split[[index]], find_renderer(split.layout)
        self.scores, self.pick = records.scores[index], records.pick[index]
        self.rules = get_rule_names(self.puzzle)
        self.channel_names = [] if renderer else list(format_channels(self.puzzle))
        self.panels: list[str] | list[bytes] = format_panels(self.puzzle)
        if renderer:
            images = renderer.render_panels(split.panels[index], split.layout, 160)
            self.panels = [_encode_png(image) for image in images]


def select_error_examples(section: ReportSection, solver: str) -> list[ErrorExample]:
    """Return an error on each of the worst tasks of `solver` in `section`.

    The worst task of every family comes before the second worst of any.
    """
    result_set = section.result_set
    results = result_set.get_results(solver, result_set.task_ids)
    outcomes = [(r.job, r.records) for r in results if r.records and not r.records.correct.all()]
    worst: dict[str, tuple[Job, Records]] = {}
    for job, records in sorted(outcomes, key=lambda outcome: outcome[1].correct.mean()):
        worst.setdefault(job.task, (job, records))
    by_family = ([t for t in worst if t in grid.tasks] for grid in section.grids)
    ranks = {task_id: rank for task_ids in by_family for rank, task_id in enumerate(task_ids)}
    task_ids = sorted(worst, key=ranks.__getitem__)[:_MAX_EXAMPLES_PER_SOLVER]
    # Tasks can share puzzles, so each example is a later error than the previous one.
    return [ErrorExample(*worst[t], result_set.test_splits[t], i) for i, t in enumerate(task_ids)]


def _encode_png(image: Images) -> bytes:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "png")
    return file.getvalue()
