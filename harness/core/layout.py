"""The structure of a puzzle's panels: components, slots, attributes and channels."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

ROW_COUNT = 3
CANDIDATE_COUNT = 8
EMPTY = -1
LAYOUT_ATTRIBUTES = ("number", "position")  # one rule governs both
ENTITY_ATTRIBUTES = ("type", "size", "color")


# The field names of Slot, Component, Attribute and Layout are stored in files and fingerprints.
class Slot(NamedTuple):
    """A square for one entity: its center (`y`, `x`) and `side`, as fractions of the panel."""

    y: float
    x: float
    side: float


@dataclass(frozen=True)
class Component:
    """A part of a panel that has its own rules: a `name`, and `slots` in row-major order."""

    name: str
    slots: tuple[Slot, ...]


@dataclass(frozen=True)
class Attribute:
    """A property `name` of an entity, with levels `low` to `high`. Value = level + `offset`."""

    name: str
    low: int
    high: int
    offset: int = 0


@dataclass(frozen=True)
class Channel:
    """One attribute of one component, which has one value per panel.

    A value is an operand of the rules: a count, or a level plus its attribute's offset. A position
    value is the slot occupancy as a binary number, with slot 0 as the most significant bit.

    Attributes:
        component: The index in `Layout.components`.
        attribute: "position", "number", or the name of an entity attribute.
        low: The minimum value.
        high: The maximum value, including `mixed`.
        slot_count: The number of slots of the component.
        mixed: On a grid, the value that stands for entities with different values; else None.
    """

    component: int
    attribute: str
    low: int
    high: int
    slot_count: int = 1
    mixed: int | None = None

    @property
    def size(self) -> int:
        """The number of values."""
        return self.high - self.low + 1

    @property
    def plain_values(self) -> range:
        """The values that a rule can produce: all except `mixed`."""
        return range(self.low, self.mixed or self.high + 1)

    def format_value(self, value: int) -> str:
        """Return `value` as text: `3`, `mixed`, or a position such as `0110`."""
        if self.attribute == "position":
            return format(value, f"0{self.slot_count}b")
        return "mixed" if value == self.mixed else str(value)


@dataclass(frozen=True)
class Layout:
    """The structure that all puzzles of a split share.

    Attributes:
        name: The constellation, such as "2x2".
        components: The parts of each panel.
        attributes: The properties of each entity, in the order of the last axis of a panel.
        columns: The number of panels per matrix row.
    """

    name: str
    components: tuple[Component, ...]
    attributes: tuple[Attribute, ...]
    columns: int = 3

    @property
    def context_panel_count(self) -> int:
        """The number of matrix panels without the missing one."""
        return ROW_COUNT * self.columns - 1

    @property
    def panel_shape(self) -> tuple[int, int, int]:
        """(component, slot, attribute). Components with fewer slots are padded with EMPTY."""
        slot_count = max(len(component.slots) for component in self.components)
        return len(self.components), slot_count, len(self.attributes)

    @property
    def has_grid(self) -> bool:
        """Whether any component has several slots."""
        return any(len(component.slots) > 1 for component in self.components)

    @property
    def is_classic(self) -> bool:
        """Whether this is one of I-RAVEN's seven constellations, with their ranges."""
        return self == CONSTELLATIONS.get(self.name)

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        """The channels that rules govern: not angle, nor a single slot's position or number."""
        channels = []
        for index, component in enumerate(self.components):
            count = len(component.slots)
            if count > 1:
                channels.append(Channel(index, "position", 1, 2**count - 1, count))
                channels.append(Channel(index, "number", 1, count, count))
            for item in self.attributes:
                if item.name != "angle":
                    low, high = item.low + item.offset, item.high + item.offset
                    mixed = high + 1 if count > 1 else None
                    channels.append(Channel(index, item.name, low, mixed or high, count, mixed))
        return tuple(channels)

    @property
    def channel_groups(self) -> list[list[Channel]]:
        """The channels grouped by the rule that governs them: position and number share one."""
        groups: dict[tuple[int, str], list[Channel]] = {}
        for channel in self.channels:
            name = "layout" if channel.attribute in LAYOUT_ATTRIBUTES else channel.attribute
            groups.setdefault((channel.component, name), []).append(channel)
        return list(groups.values())

    @property
    def confounder_count(self) -> int:
        """The number of noise attributes that I-RAVEN-X adds."""
        return sum(attribute.name.startswith("confounder") for attribute in self.attributes)

    def get_attribute_index(self, name: str) -> int:
        """Return the index of attribute `name` on the last axis of a panel."""
        return [attribute.name for attribute in self.attributes].index(name)

    def get_channel_name(self, channel: Channel) -> str:
        """Return the display name of `channel`: `size`, or `left size` with several components."""
        if len(self.components) == 1:
            return channel.attribute
        return f"{self.components[channel.component].name} {channel.attribute}"


def _make_grid(name: str, centers: tuple[float, ...], side: float) -> Component:
    return Component(name, tuple(Slot(y, x, side) for y in centers for x in centers))


def _make_half(name: str, y: float, x: float) -> Component:
    return Component(name, (Slot(y, x, 0.5),))


RAVEN_ATTRIBUTES = (
    Attribute("type", 1, 5),
    Attribute("size", 0, 5, offset=1),
    Attribute("color", 0, 9),
    Attribute("angle", 0, 7),
)
_OUTER = _make_grid("outer", (0.5,), 1.0)
_COMPONENTS = {
    "center": (_make_grid("center", (0.5,), 1.0),),
    "2x2": (_make_grid("grid", (0.25, 0.75), 0.5),),
    "3x3": (_make_grid("grid", (0.16, 0.5, 0.83), 0.33),),
    "left-right": (_make_half("left", 0.5, 0.25), _make_half("right", 0.5, 0.75)),
    "up-down": (_make_half("up", 0.25, 0.5), _make_half("down", 0.75, 0.5)),
    "out-in": (_OUTER, _make_grid("inner", (0.5,), 0.33)),
    "out-in-grid": (_OUTER, _make_grid("inner", (0.42, 0.58), 0.15)),
}
CONSTELLATIONS = {name: Layout(name, _COMPONENTS[name], RAVEN_ATTRIBUTES) for name in _COMPONENTS}
GRIDS = tuple(name for name, layout in CONSTELLATIONS.items() if layout.has_grid)


def make_iraven_x_layout(columns: int, value_range: int, confounders: int = 0) -> Layout:
    """Return the I-RAVEN-X layout with `columns` panels per row and `confounders` noise attributes.

    Levels include `value_range` itself, because the official files can contain that value.
    """
    names = ["type", "size", "color", "angle", *(f"confounder{i}" for i in range(confounders))]
    attributes = tuple(Attribute(name, 0, value_range) for name in names)
    return Layout("center", CONSTELLATIONS["center"].components, attributes, columns)
