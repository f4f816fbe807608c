"""The `layout` parameter, which excludes number and position as the Learn-VRF paper's code does."""

from typing import Literal

from harness import Channel, Layout
from harness.core.layout import LAYOUT_ATTRIBUTES

LayoutAblation = Literal["both", "position", "neither"]
_EXCLUDED_ATTRIBUTES = {"both": (), "position": ("number",), "neither": LAYOUT_ATTRIBUTES}


def select_channels(layout: Layout, ablation: LayoutAblation) -> list[Channel]:
    """Return the channels of `layout` that `ablation` does not exclude."""
    return [c for c in layout.channels if c.attribute not in _EXCLUDED_ATTRIBUTES[ablation]]
