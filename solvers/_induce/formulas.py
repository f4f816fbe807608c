"""The classes of formula that `induce` can learn. Their integer constants come from the data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from harness import ROW_COUNT, Channel
from solvers._formatting import format_linear_sum
from solvers._induce import kernel
from solvers._induce.kernel import Groups, Term

TRUTH_TABLES = (
    *("no slot", "NOT ({a} OR {b})", "{b} AND NOT {a}", "NOT {a}"),
    *("{a} AND NOT {b}", "NOT {b}", "{a} XOR {b}", "NOT ({a} AND {b})"),
    *("{a} AND {b}", "NOT ({a} XOR {b})", "{b}", "{b} OR NOT {a}"),
    *("{a}", "{a} OR NOT {b}", "{a} OR {b}", "every slot"),
)
"""Entry t is the function whose result on (a, b) is bit 2a + b of t."""

OPERATIONS = ("max({a}, {b})", "min({a}, {b})", "|{a} - {b}|", "{a} * {b}")


@dataclass(frozen=True)
class InducedFormula(ABC):
    """A constraint on one channel of a matrix.

    Attributes:
        columns: The number of panels per row.
        constants: Integers whose meaning each subclass defines.
        modulus: If not 0, sums are taken modulo it, and a channel needs at least that many values.
    """

    # Saved solvers store these fields in this order.
    columns: int
    constants: tuple[int, ...] = ()
    modulus: int = 0

    category: ClassVar[str]  # the name in the table of learned rules
    is_positional: ClassVar[bool] = False

    @abstractmethod
    def build_groups(self) -> Groups:
        """Return the groups of terms that are equal when the formula holds."""

    @abstractmethod
    def _format_equations(self) -> str: ...

    def __str__(self) -> str:
        return self._format_equations() + (f" (mod {self.modulus})" if self.modulus else "")

    def supports_channel(self, channel: Channel) -> bool:
        """Return whether the formula can hold on `channel`."""
        is_position = channel.attribute == "position"
        return self.is_positional == is_position and self.modulus <= len(channel.plain_values)

    @property
    def program(self) -> kernel.Program:
        """The formula as the kernel's input."""
        return self.build_groups(), self.modulus or kernel.DEFAULT_MODULUS

    @property
    def cost(self) -> float:
        """The description length, in nats. An integer n costs log(2|n| + 1) on three columns."""
        integers = *self.constants, self.modulus
        return 2 + sum(math.log1p(2 * abs(n)) for n in integers) * 3 / self.columns

    @property
    def _rows(self) -> list[range]:
        return [range(row * self.columns, (row + 1) * self.columns) for row in range(ROW_COUNT)]

    @property
    def _variables(self) -> list[str]:
        return list("abc") if self.columns == 3 else [f"x{j + 1}" for j in range(self.columns)]

    def _build_step_groups(self, sequences: Iterable[Sequence[int]]) -> Groups:
        """Return groups in which the cells of each of `sequences` advance by `constants`."""
        make_term = _make_shift_term if self.is_positional else _make_cell_term
        offsets = [-sum(self.constants[:i]) for i in range(len(self.constants) + 1)]
        return [list(map(make_term, cells, offsets)) for cells in sequences]


class NoRule(InducedFormula):
    """The empty constraint, which models noise."""

    category = "noise"

    def build_groups(self) -> Groups:
        return []

    def supports_channel(self, channel: Channel) -> bool:
        return True

    def _format_equations(self) -> str:
        return "no rule"


class Steps(InducedFormula):
    """Each value is the previous one plus a step. `constants` has the `columns` - 1 steps."""

    category = "steps"

    def build_groups(self) -> Groups:
        return self._build_step_groups(self._rows)

    def supports_channel(self, channel: Channel) -> bool:
        return super().supports_channel(channel) or not any((*self.constants, self.modulus))

    def _format_step(self, variable: str, step: int) -> str:
        return format_linear_sum([(variable, 1), ("", step)])

    def _format_equations(self) -> str:
        if self.columns > 3 and len(set(self.constants)) == 1:
            return f"x[j+1] = {self._format_step('x[j]', self.constants[0])}"
        values = map(self._format_step, self._variables, self.constants)
        return ", ".join(map("{} = {}".format, self._variables[1:], values))


class Shifts(Steps):
    """`Steps` on position, where a step is a cyclic shift of the slots in row-major order."""

    category = "shift"
    is_positional = True

    def _format_step(self, variable: str, step: int) -> str:
        return f"shift({variable}, {step:+})"


class RowShifts(InducedFormula):
    """Each panel is the one above it, shifted. `constants` has the steps of rows 2 and 3."""

    category = "shift"
    is_positional = True

    def build_groups(self) -> Groups:
        return self._build_step_groups(zip(*self._rows, strict=True))

    def _format_equations(self) -> str:
        steps = enumerate(self.constants, 1)
        return ", ".join(f"row {i + 1} = shift(row {i}, {step:+})" for i, step in steps)


class SlotPermutation(InducedFormula):
    """Each column permutes the slots of the previous one. `constants` has each slot's target."""

    category = "permutation of slots"
    is_positional = True

    def build_groups(self) -> Groups:
        # Every panel is mapped to the last column, by the matching power of the permutation.
        targets, powers = list(range(len(self.constants))), []
        for _ in range(self.columns):
            powers.append(sum(target << 4 * slot for slot, target in enumerate(targets)))
            targets = [self.constants[target] for target in targets]
        return [
            [[_LOAD_ZERO, (kernel.PERMUTE, cell, powers[-1 - j])] for j, cell in enumerate(row)]
            for row in self._rows
        ]

    def supports_channel(self, channel: Channel) -> bool:
        return channel.attribute == "position" and channel.slot_count == len(self.constants)

    def _format_equations(self) -> str:
        moves = (f"{i + 1} to {j + 1}" for i, j in enumerate(self.constants) if i != j)
        return f"each column moves slot {', '.join(moves)}"


class Reordering(InducedFormula):
    """Rows 2 and 3 permute row 1. `constants` has, for each of their cells, its column in row 1."""

    category = "reordering"

    def build_groups(self) -> Groups:
        groups: Groups = [[] for _ in range(self.columns)]
        for cell, source in enumerate([*range(self.columns), *self.constants]):
            groups[source].append(_make_cell_term(cell))
        return groups

    def supports_channel(self, channel: Channel) -> bool:
        return True

    def _format_equations(self) -> str:
        n, offset = self.columns, self.constants[0]
        if self.constants == tuple((j + row * offset) % n for row in (1, 2) for j in range(n)):
            rotation = f"left by {offset}" if 2 * offset <= n else f"right by {n - offset}"
            return f"next row = row rotated {rotation}" if offset else "next row = row"
        variables = [self._variables[source] for source in self.constants]
        return f"row 2 = ({', '.join(variables[:n])}), row 3 = ({', '.join(variables[n:])})"


class Relation(InducedFormula):
    """Each row has a fixed weighted sum. `constants` has each column's weight, then the sum."""

    category = "linear relation"

    def build_groups(self) -> Groups:
        *weights, total = self.constants
        return [[[(kernel.LOAD, 0, total)], _make_sum_term(row, weights)] for row in self._rows]

    def _format_equations(self) -> str:
        *weights, output_weight, total = self.constants
        *inputs, output = self._variables
        terms = [(variable, -weight) for variable, weight in zip(inputs, weights, strict=True)]
        right_side = format_linear_sum([*terms, ("", total)])
        return f"{format_linear_sum([(output, output_weight)])} = {right_side}"


class Line(InducedFormula):
    """The first value determines the others: slope[0] * x[j] = slope[j] * x[0] + offset[j].

    `constants` has each column's slope, never 0, then the offset of each column but the first.
    """

    category = "linear relations"

    def build_groups(self) -> Groups:
        slopes, offsets = self.constants[: self.columns], (0, *self.constants[self.columns :])
        scales = [math.lcm(*slopes) // slope for slope in slopes]  # each term equals lcm * x[0]
        weights = [scale * slopes[0] for scale in scales]
        scaled_offsets = [-scale * offset for scale, offset in zip(scales, offsets, strict=True)]
        return [list(map(_make_cell_term, row, scaled_offsets, weights)) for row in self._rows]

    def _format_equations(self) -> str:
        (first, *others), (first_slope, *slopes) = self._variables, self.constants[: self.columns]
        offsets, equations = self.constants[self.columns :], []
        for variable, slope, offset in zip(others, slopes, offsets, strict=True):
            gcd = math.gcd(first_slope, slope, offset)
            value = format_linear_sum([(first, slope // gcd), ("", offset // gcd)])
            equations.append(f"{format_linear_sum([(variable, first_slope // gcd)])} = {value}")
        return ", ".join(equations)


class Invariant(InducedFormula):
    """All rows of a puzzle have an equal weighted sum. `constants` has each column's weight."""

    category = "invariant sum"

    def build_groups(self) -> Groups:
        return [[_make_sum_term(row, self.constants) for row in self._rows]]

    def _format_equations(self) -> str:
        terms = zip(self._variables, self.constants, strict=True)
        return f"{format_linear_sum(terms)} is the same in each row"


class BinaryFunction(InducedFormula):
    """The last value is a function of the previous two. `constants` indexes `functions`."""

    category = "function"
    functions: ClassVar[Sequence[str]] = OPERATIONS
    opcode: ClassVar[int] = kernel.BINARY
    cost = 5

    def build_groups(self) -> Groups:
        return [
            [[*_make_cell_term(a), (self.opcode, b, self.constants[0])], _make_cell_term(c)]
            for *_, a, b, c in self._rows
        ]

    def _format_equations(self) -> str:
        *_, a, b, c = self._variables
        return f"{c} = {self.functions[self.constants[0]].format(a=a, b=b)}"


class Logic(BinaryFunction):
    """`BinaryFunction` on position, with a Boolean function of each slot's occupancy."""

    category = "Boolean function"
    is_positional = True
    functions = TRUTH_TABLES
    opcode = kernel.LOGIC


class ShiftedLogic(InducedFormula):
    """`Logic` on shifted panels. `constants` is (index in `TRUTH_TABLES`, step of a, step of b)."""

    category = "shift and Boolean function"
    is_positional = True

    @property
    def cost(self) -> float:
        return Logic.cost + sum(math.log1p(2 * abs(step)) for step in self.constants[1:])

    def build_groups(self) -> Groups:
        table, a_step, b_step = self.constants
        # Both sides are shifted by -b_step, because a LOGIC instruction cannot shift its cell.
        shift = _make_shift_term
        return [
            [[*shift(a, a_step - b_step), (kernel.LOGIC, b, table)], shift(c, -b_step)]
            for *_, a, b, c in self._rows
        ]

    def _format_equations(self) -> str:
        table, *steps = self.constants
        *_, a, b, c = self._variables
        a, b = (f"shift({x}, {k:+})" if k else x for x, k in zip((a, b), steps, strict=True))
        return f"{c} = {TRUTH_TABLES[table].format(a=a, b=b)}"


STORED_NAMES: dict[type[InducedFormula], str] = {
    **{cls: cls.__name__ for cls in (NoRule, Reordering, Steps, Relation, Line, Invariant)},
    **{cls: cls.__name__ for cls in (Shifts, RowShifts, Logic, ShiftedLogic)},
    BinaryFunction: "Operation",
    SlotPermutation: "Moves",
}
"""The name of each class in saved solvers. A renamed class must keep its stored name."""

_LOAD_ZERO = kernel.LOAD, 0, 0


def _make_shift_term(cell: int, step: int) -> Term:
    return [_LOAD_ZERO, (kernel.SHIFT, cell, step)]


def _make_cell_term(cell: int, offset: int = 0, weight: int = 1) -> Term:
    return _make_sum_term([cell], [weight], offset)


def _make_sum_term(cells: Iterable[int], weights: Iterable[int], offset: int = 0) -> Term:
    pairs = zip(cells, weights, strict=True)
    return [(kernel.LOAD, 0, offset), *((kernel.ADD, cell, w) for cell, w in pairs if w)]
