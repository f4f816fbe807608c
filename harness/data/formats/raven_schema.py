"""The names that RAVEN's files use for constellations, components, attributes and rules."""

import re
from functools import cache

from harness.data.puzzles import RULE_ATTRIBUTES

FILE_NAMES = {
    "center": "center_single",
    "2x2": "distribute_four",
    "3x3": "distribute_nine",
    "left-right": "left_center_single_right_center_single",
    "up-down": "up_center_single_down_center_single",
    "out-in": "in_center_single_out_center_single",
    "out-in-grid": "in_distribute_four_out_center_single",
}
COMPONENT_NAMES = {
    "center": ("Center_Single",),
    "2x2": ("Distribute_Four",),
    "3x3": ("Distribute_Nine",),
    "left-right": ("Left_Center_Single", "Right_Center_Single"),
    "up-down": ("Up_Center_Single", "Down_Center_Single"),
    "out-in": ("Out_Center_Single", "In_Center_Single"),
    "out-in-grid": ("Out_Center_Single", "In_Distribute_Four"),
}
IRAVEN_X_NAME = re.compile(r"_n_(\d+)_maxval_(\d+)(?:_nconf_(\d+))?", re.IGNORECASE)
ENTITY_KEYS = ("Type", "Size", "Color", "Angle")
RULE_KEYS = tuple(attribute.title() for attribute in RULE_ATTRIBUTES)
LAYOUT_RULE_KEY = "Number/Position"


def find_constellation(name: str) -> str | None:
    """Return the constellation whose components all occur in file `name`, in any order, or None.

    The longest match is used, because most names contain `center_single`.
    """
    text = name.lower()
    matches = [key for key in FILE_NAMES if all(c.lower() in text for c in COMPONENT_NAMES[key])]
    return max(matches, key=lambda key: len(FILE_NAMES[key]), default=None)


@cache
def get_entity_keys(confounder_count: int) -> tuple[str, ...]:
    """Return the JSON keys of an entity with `confounder_count` confounders."""
    return (*ENTITY_KEYS, *(f"Confounder{index}" for index in range(confounder_count)))
