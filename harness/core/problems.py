"""A solver's inputs: puzzles to score, and solved examples to learn from."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from harness.core.beliefs import Belief, Levels, Values, compute_channel_values, compute_slot_values
from harness.core.layout import CANDIDATE_COUNT, Channel, Layout
from harness.core.limits import MAX_IMAGE_BYTES, MAX_IMAGE_SIZE, check_limit
from harness.errors import InputError

T = TypeVar("T")
Selection = slice | NDArray[np.integer] | NDArray[np.bool_] | list[int]
Images = NDArray[np.uint8]


class View(NamedTuple, Generic[T]):
    """One quantity on the `context` panels, in row-major order, and on the 8 `candidates`."""

    context: T
    candidates: T


class Renderer(NamedTuple):
    """How a benchmark's panels become images.

    Attributes:
        render_panels: Maps levels (..., component, slot, attribute), their layout and an image size
            to grayscale images (..., size, size).
        normalize_levels: Returns a copy of levels that is equal for panels with equal images.
    """

    render_panels: Callable[[Levels, Layout, int], Images]
    normalize_levels: Callable[[Levels], Levels] = np.copy


def iterate_slices(count: int, size: int) -> Iterator[slice]:
    """Yield consecutive slices of length `size` that cover `count` items."""
    return (slice(start, start + size) for start in range(0, count, size))


def _copy_read_only(array: NDArray[Any]) -> NDArray[Any]:
    # A copy, because a slice would expose the rest of its parent through `.base`.
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy


def _split_panels(array: NDArray[Any]) -> View[NDArray[Any]]:
    return View(array[:, :-CANDIDATE_COUNT], array[:, -CANDIDATE_COUNT:])


class Problems:
    """A batch of n puzzles without answers, rule labels or ids. Its arrays are read-only.

    Args:
        layout: The structure of the puzzles.
        panels: Levels (n, panel, component, slot, attribute): the context, then the candidates.
            Under noise, the most probable levels.
        beliefs: Under noise, each channel's sparse PMFs, (n, panel, k).
        pixels_only: Whether access to the attributes raises TypeError.
        renderer: The source of `images`, or None if the layout has no images.
    """

    def __init__(
        self,
        layout: Layout,
        panels: Levels,
        beliefs: Mapping[Channel, Belief] | None = None,
        pixels_only: bool = False,
        renderer: Renderer | None = None,
    ) -> None:
        self.layout, self._pixels_only, self._renderer = layout, pixels_only, renderer
        self._panels = _copy_read_only(panels)
        self._beliefs: dict[Channel, Belief] = {}
        for channel, (values, probabilities) in (beliefs or {}).items():
            self._beliefs[channel] = Belief(_copy_read_only(values), _copy_read_only(probabilities))

    def __len__(self) -> int:
        return len(self._panels)

    def __getitem__(self, selection: Selection) -> "Problems":
        """Return the puzzles in `selection`: a slice, a mask or a list of indices."""
        if isinstance(selection, int | np.integer):
            raise TypeError(f"Problems is a batch: select one puzzle with problems[[{selection}]]")
        return self._apply_index(selection)

    def iterate_batches(self, size: int) -> Iterator[tuple[slice, "Problems"]]:
        """Yield (slice, puzzles in that slice) for consecutive batches of `size` puzzles."""
        return ((batch, self[batch]) for batch in iterate_slices(len(self), size))

    def reorder_candidates(self, order: NDArray[np.integer]) -> "Problems":
        """Return the same puzzles with their candidates permuted by `order`, (n, 8)."""
        count = self.layout.context_panel_count
        panel_indices = np.hstack([np.tile(np.arange(count), (len(self), 1)), count + order])
        return self._apply_index((np.arange(len(self))[:, None], panel_indices))

    def _apply_index(self, index: Any) -> "Problems":
        beliefs = {key: Belief(v[index], p[index]) for key, (v, p) in self._beliefs.items()}
        panels = self._panels[index]
        return Problems(self.layout, panels, beliefs, self._pixels_only, self._renderer)

    @property
    def _levels(self) -> Levels:
        if self._pixels_only:
            raise TypeError('a solver with reads="pixels" is given no attributes: use images()')
        return self._panels

    @property
    def context(self) -> Levels:
        """Levels (n, 3 * columns - 1, component, slot, attribute); -1 is an empty slot."""
        return _split_panels(self._levels).context

    @property
    def candidates(self) -> Levels:
        """Levels (n, 8, component, slot, attribute); -1 is an empty slot."""
        return _split_panels(self._levels).candidates

    @property
    def channels(self) -> tuple[Channel, ...]:
        """The channels of `layout`."""
        return self.layout.channels

    @property
    def is_certain(self) -> bool:
        """Whether all PMFs are one-hot."""
        return not self._beliefs

    def values(self, channel: Channel) -> View[Values]:
        """Return each panel's most probable value on `channel`, (n, panel)."""
        return _split_panels(compute_channel_values(self._levels, self.layout, channel))

    def slot_values(self, channel: Channel) -> View[Values]:
        """Return each entity's value on `channel`, (n, panel, slot); -1 is an empty slot."""
        return _split_panels(compute_slot_values(self._levels, self.layout, channel))

    def beliefs(self, channel: Channel) -> View[Belief]:
        """Return sparse PMFs over `channel`, (n, panel, k), which suit large ranges."""
        values = compute_channel_values(self._levels, self.layout, channel)[..., None]
        belief = self._beliefs.get(channel, Belief(values, np.ones(values.shape, np.float32)))
        return View(*map(Belief, _split_panels(belief.values), _split_panels(belief.probabilities)))

    def pmfs(self, channel: Channel) -> View[NDArray[np.float32]]:
        """Return dense PMFs over `channel`, (n, panel, channel.size); index 0 is `channel.low`."""
        return View(*(belief.to_pmf(channel) for belief in self.beliefs(channel)))

    def images(self, size: int = 160) -> View[Images]:
        """Return grayscale images, (n, panel, `size`, `size`).

        Each call renders them, so select a batch first: `problems[:32].images()`.
        """
        return _split_panels(self._render_panels(self._panels, size))

    def distinct_images(self, size: int = 160) -> tuple[Images, View[Values]]:
        """Return the distinct images, (m, `size`, `size`), and each panel's index, (n, panel)."""
        renderer, shape = self._get_renderer(), self.layout.panel_shape
        levels = renderer.normalize_levels(self._panels).reshape(-1, np.prod(shape))
        keys = levels.view(f"V{levels.shape[1] * levels.itemsize}")[:, 0]
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
        # In order of appearance: an index sorted by levels would leak the attributes.
        order = np.argsort(first)
        images = self._render_panels(levels[first[order]].reshape(-1, *shape), size)
        return images, _split_panels(np.argsort(order)[index].reshape(self._panels.shape[:2]))

    def _get_renderer(self) -> Renderer:
        if self._renderer is None:
            raise InputError("these puzzles have no images: their benchmark has no renderer")
        return self._renderer

    def _render_panels(self, panels: Levels, size: int) -> Images:
        if size < 1:
            raise InputError(f"the image size must be at least 1, not {size}")
        check_limit("the image size", size, MAX_IMAGE_SIZE)
        byte_count = math.prod(panels.shape[:-3]) * int(size) ** 2
        check_limit("the bytes of one batch of images", byte_count, MAX_IMAGE_BYTES)
        return self._get_renderer().render_panels(panels, self.layout, size)


@dataclass(frozen=True)
class Examples:
    """Training or validation puzzles. Index it like `Problems`.

    Attributes:
        problems: The n puzzles.
        answers: The index of each correct candidate, (n,).
        rules: For each labeled channel, each puzzle's rule name, (n,); "" where it has no rule.
    """

    problems: Problems
    answers: Values
    rules: Mapping[Channel, NDArray[np.str_]]

    def __len__(self) -> int:
        return len(self.problems)

    def __getitem__(self, selection: Selection) -> "Examples":
        rules = {channel: names[selection] for channel, names in self.rules.items()}
        return Examples(self.problems[selection], self.answers[selection], rules)

    def matrices(self, channel: Channel) -> Belief:
        """Return the context on `channel` completed with the answer, (n, 3 * columns, k)."""
        answer = np.arange(len(self))[:, None], self.answers[:, None]
        pairs: Any = zip(*self.problems.beliefs(channel), strict=True)
        return Belief(*(np.hstack([context, candidates[answer]]) for context, candidates in pairs))
