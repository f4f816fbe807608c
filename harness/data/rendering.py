"""I-RAVEN's panels as grayscale images, like the official ones, at any size."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from harness.core.beliefs import Levels
from harness.core.layout import EMPTY, Layout, Slot
from harness.core.problems import Images, iterate_slices

# Lengths are in pixels of the official image, regardless of the rendered size.
OFFICIAL_SIZE = 160
OUTLINE_WIDTH = 3  # the width that the official outline, nominally 2 pixels, covers
WHITE = 255
GRAY_LEVELS = np.array([255, 224, 196, 168, 140, 112, 84, 56, 28, 0], np.uint16)
SIDE_COUNTS = np.array([0, 3, 4, 5, 6, 0])  # by type level; a circle has none
ANGLE_COUNT = 8

BATCH_PIXELS = 2**19
MAX_CACHED_SIZE = 200


def render_panels(panels: Levels, layout: Layout, size: int) -> Images:
    """Return `panels` of `layout`, (..., component, slot, attribute), as (..., `size`, `size`)."""
    levels = normalize_levels(panels).reshape(-1, *layout.panel_shape)
    images = np.empty((len(levels), size, size), np.uint8)
    images[:] = _render_background(layout, size)
    for batch in iterate_slices(len(levels), max(1, BATCH_PIXELS // size**2)):
        for component_index, component in enumerate(layout.components):
            for slot_index, slot in enumerate(component.slots):
                _render_slot(images[batch], levels[batch, component_index, slot_index], slot)
    return images.reshape(*panels.shape[:-3], size, size)


def normalize_levels(panels: Levels) -> Levels:
    """Return a copy of `panels` with each angle reduced modulo its shape's rotational symmetry."""
    levels = np.array(panels, np.int16, order="C")
    levels[..., 3] %= ANGLE_COUNT // np.gcd(ANGLE_COUNT, SIDE_COUNTS[levels[..., 0]])
    return levels


def _render_background(layout: Layout, size: int) -> Images:
    """Return white, with the dividing line of left-right and up-down, broadcastable to an image."""
    edges = np.arange(size + 1) * OFFICIAL_SIZE / size
    line = np.diff(np.clip(edges - OFFICIAL_SIZE // 2, 0, 1)) * size / OFFICIAL_SIZE
    row = np.rint(WHITE * (1 - line)).astype(np.uint8)
    return {"left-right": row, "up-down": row[:, None]}.get(layout.name, np.full_like(row, WHITE))


def _render_slot(images: Images, entities: Levels, slot: Slot) -> None:
    """Blend the `entities` of `slot`, (n, attribute), into `images`, (n, size, size)."""
    occupied = np.flatnonzero(entities[:, 0] != EMPTY)
    if not len(occupied):
        return
    size = images.shape[-1]
    compute = _compute_coverage if size <= MAX_CACHED_SIZE else _compute_coverage.__wrapped__
    shapes = entities[occupied][:, [0, 1, 3]].tolist()
    outside, inside = np.stack([compute(slot, size, *shape) for shape in shapes], axis=1)
    window = occupied, _get_extent(slot.y, slot.side, size), _get_extent(slot.x, slot.side, size)
    blended = np.multiply(images[window], outside, dtype=np.uint16)
    blended += GRAY_LEVELS[entities[occupied, 2], None, None] * inside
    images[window] = (blended + WHITE // 2) // WHITE


def _get_center(fraction: float) -> float:
    """Return the center of the pixel at `fraction` of an axis, as the official images use it."""
    return int(fraction * OFFICIAL_SIZE) + 0.5


def _get_extent(fraction: float, side: float, size: int) -> slice:
    """Return the pixels of one axis that the largest shape in a slot at `fraction` can cover."""
    radius, scale = _get_radius(side, 5) + OUTLINE_WIDTH / 2, size / OFFICIAL_SIZE
    low, high = (_get_center(fraction) - radius) * scale, (_get_center(fraction) + radius) * scale
    return slice(max(math.floor(low), 0), min(math.ceil(high), size))


def _get_radius(side: float, size_level: int) -> float:
    return side * OFFICIAL_SIZE / 2 * ((4 + size_level) / 10)


def _compute_vertices(side_count: int, radius: float, angle: int) -> NDArray[np.complex64]:
    """Return a polygon's vertices as x + iy, counterclockwise, truncated like the official ones."""
    rotations = np.exp(-1j * math.tau * np.arange(side_count) / side_count)
    if side_count == 4:
        upright = int(radius / math.sqrt(2)) * (1 + 1j) * rotations
    else:
        exact = np.round(-1j * int(radius) * rotations, 6)
        upright = np.trunc(exact.real) + 1j * np.trunc(exact.imag)
    return (upright * np.exp(-1j * math.tau * (angle - 3) / ANGLE_COUNT)).astype(np.complex64)


@lru_cache(maxsize=2400)  # every shape in every slot of a 3x3 grid
def _compute_coverage(slot: Slot, size: int, shape: int, size_level: int, angle: int) -> Images:
    """Return how much of each pixel of `slot` is outside the outline, and inside it: (2, y, x)."""
    pixel = OFFICIAL_SIZE / size
    centers = (np.arange(size, dtype=np.float32) + 0.5) * pixel
    y, x = (centers[_get_extent(f, slot.side, size)] - _get_center(f) for f in (slot.y, slot.x))
    points, radius = x + 1j * y[:, None], _get_radius(slot.side, size_level)
    distance = np.abs(points) - int(radius)  # to the circle, which also rounds a polygon's corners
    if side_count := SIDE_COUNTS[shape]:
        vertices = _compute_vertices(side_count, radius, angle)
        for vertex, edge in zip(vertices, np.roll(vertices, -1) - vertices, strict=True):
            distance = np.maximum(distance, ((points - vertex) * (abs(edge) / edge)).imag)
    outside = np.rint(WHITE * np.clip(0.5 + (distance - OUTLINE_WIDTH / 2) / pixel, 0, 1))
    inside = np.rint(WHITE * np.clip(0.5 - (distance + OUTLINE_WIDTH / 2) / pixel, 0, 1))
    return np.array([outside, inside], np.uint8)
