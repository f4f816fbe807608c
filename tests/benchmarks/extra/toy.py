"""A complete benchmark in one module, which test_registry.py adds to `harness.benchmarks`.

A panel is a uniform gray square. A `.shades` file has one line per puzzle: its id, its answer, and
the shade of its 8 context panels and 8 candidates. In a row, the third shade repeats the first.
"""

import numpy as np

from harness.benchmarks.registry import Benchmark, Reader
from harness.core.layout import Attribute, Component, Layout, Slot
from harness.core.problems import Renderer
from harness.data.loading.file_listing import open_root
from harness.data.puzzles import NO_RULE, RULE_ATTRIBUTES, RULES, Puzzles

LAYOUT = Layout(
    "center", (Component("square", (Slot(0.5, 0.5, 0.8),)),), (Attribute("color", 0, 19),)
)
RULE_NAMES = (*RULES, "mirror")


def split_ids(ids):
    return np.where(ids % 2, 2, 0).astype(np.int8)


def find_files(listing):
    return [name for name in listing.names if name.endswith(".shades")]


def read_files(listing):
    with open_root(listing.root) as open_file, open_file(*find_files(listing)) as file:
        table = np.loadtxt(file, np.int64, ndmin=2)
    ids, answers, panels = table[:, 0], table[:, 1], table[:, 2:, None, None, None].astype(np.int16)
    rules = np.full((len(table), 1, len(RULE_ATTRIBUTES)), NO_RULE, np.int16)
    rules[..., RULE_ATTRIBUTES.index("color")] = RULE_NAMES.index("mirror")
    return [Puzzles(LAYOUT, panels, answers, ids, split_ids(ids), rules, RULE_NAMES)], []


def render_panels(panels, layout, size):
    return (10 * panels[..., 0]).astype(np.uint8).repeat(size, axis=-1).repeat(size, axis=-2)


BENCHMARK = Benchmark(
    name="Toy",
    has_layout=lambda layout: layout == LAYOUT,
    get_layout_parameters=lambda layout: {"shades": layout.attributes[0].high + 1},
    rule_names=RULE_NAMES,
    split_ids=split_ids,
    reader=Reader((".shades",), lambda listing: bool(find_files(listing)), read_files),
    renderer=Renderer(render_panels),
)
