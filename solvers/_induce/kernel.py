"""The exact probability that a formula holds, when each cell of a matrix is a sparse PMF.

A formula is a list of groups of terms, and states that the terms of each group are equal. No cell
is read twice, so the terms are independent: P = prod over groups, sum over v, prod of P(term = v).
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from harness import Belief
from solvers._numba_cache import make_cached_njit

# Opcodes. A term is an accumulator v, which each instruction updates from a cell x and an argument.
LOAD = 0  # v = argument
ADD = 1  # v = v + argument * x
BINARY = 2  # v = max(v, x), min(v, x), |v - x| or v * x, for an argument of 0 to 3
SHIFT = 3  # v = the slots of x, shifted cyclically by argument
PERMUTE = 4  # v = the slots of x, with slot i mapped to hexadecimal digit i of argument
LOGIC = 5  # v = bit 2 * v + x of the truth table `argument`, for each slot
_START_GROUP = 6  # the term is complete, and is the first of its group
_MATCH_GROUP = 7  # the term is complete, and must equal the others of its group

DEFAULT_MODULUS = 1 << 20
"""The modulus of a formula that has none: one table then indexes all sums, with few collisions."""

Instruction = tuple[int, int, int]  # opcode, cell index in row-major order, argument
Term = list[Instruction]
Groups = list[list[Term]]
Program = tuple[Groups, int]
"""A formula as the kernel's input: groups of terms, and the modulus under which they are equal."""


def compute_probabilities(
    programs: Sequence[Program], panels: Belief, candidate_count: int, slot_count: int
) -> NDArray[np.float64]:
    """Return the probability that each of `programs` holds, (n, candidate, program).

    `panels`, (n, panel, k), is the context followed by `candidate_count` alternatives for the last
    cell. A position value has `slot_count` bits.
    """
    instructions: list[Instruction] = []
    offsets = [0]
    for groups, _ in programs:
        for group in groups:
            for index, term in enumerate(group):
                instructions += [*term, (_MATCH_GROUP if index else _START_GROUP, 0, 0)]
        offsets.append(len(instructions))
    code, bounds = np.array(instructions, np.int64).reshape(-1, 3), np.array(offsets, np.int64)
    moduli = np.array([modulus for _, modulus in programs], np.int64)
    values = np.ascontiguousarray(panels.values, np.int64)
    probabilities = np.ascontiguousarray(panels.probabilities, np.float64)
    result = np.zeros((len(values), candidate_count, len(programs)))
    _run_programs(code, bounds, moduli, values, probabilities, slot_count, *_get_buffers(), result)
    return result


@cache
def _get_buffers() -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]]:
    """Return shared scratch arrays, because page faults on new ones would dominate a small call.

    Sharing is thread-safe, because `_run_programs` holds the GIL.
    """
    shape = 3, DEFAULT_MODULUS
    return np.zeros(DEFAULT_MODULUS, np.int32), np.empty(shape, np.int64), np.empty(shape)


@make_cached_njit(inline="always")
def _apply_instruction(opcode: int, argument: int, v: int, x: int, slot_count: int) -> int:
    if opcode == ADD:
        return v + argument * x
    if opcode == BINARY:
        return (max(v, x), min(v, x), abs(v - x), v * x)[argument]
    if opcode == PERMUTE:
        v, top_bit = 0, slot_count - 1
        for slot in range(slot_count):
            v |= (x >> (top_bit - slot) & 1) << (top_bit - (argument >> 4 * slot & 15))
        return v
    slot_mask = (1 << slot_count) - 1
    if opcode == SHIFT:
        shift = argument % slot_count
        return (x >> shift | x << (slot_count - shift)) & slot_mask
    if_clear = -(argument & 1) & ~x | -(argument >> 1 & 1) & x
    if_set = -(argument >> 2 & 1) & ~x | -(argument >> 3 & 1) & x
    return (~v & if_clear | v & if_set) & slot_mask


@make_cached_njit()
def _run_programs(
    instructions: NDArray[np.int64],
    offsets: NDArray[np.int64],
    moduli: NDArray[np.int64],
    values: NDArray[np.int64],
    probabilities: NDArray[np.float64],
    slot_count: int,
    index_of: NDArray[np.int32],
    support: NDArray[np.int64],
    mass: NDArray[np.float64],
    result: NDArray[np.float64],
) -> None:
    """Fill `result`. Program p is `instructions[offsets[p] : offsets[p + 1]]`.

    Rows 0 and 1 of `support` and `mass` double-buffer the term's PMF, and row 2 is the group's.
    `index_of[v]` is the index of v in the term's PMF. It is never cleared, so lookups are verified.
    """
    puzzle_count, candidate_count, program_count = result.shape
    last_cell = values.shape[1] - candidate_count
    for puzzle in range(puzzle_count):
        for program in range(program_count):
            modulus = moduli[program]
            for candidate in range(candidate_count):
                previous_groups_mass = group_mass = 1.0
                term = size = group_size = 0
                has_read_candidate = False
                for counter in range(offsets[program], offsets[program + 1]):
                    opcode, argument = instructions[counter, 0], instructions[counter, 2]
                    if opcode == LOAD:
                        v = argument % modulus
                        support[term, 0], mass[term, 0], index_of[v], size = v, 1.0, 0, 1
                    elif opcode == _START_GROUP:
                        previous_groups_mass *= group_mass
                        group_mass, group_size = 1.0, size
                        for i in range(size):
                            support[2, i], mass[2, i] = support[term, i], mass[term, i]
                    elif opcode == _MATCH_GROUP:
                        group_mass = 0.0
                        for i in range(group_size):
                            index = index_of[support[2, i]]
                            is_present = index < size and support[term, index] == support[2, i]
                            mass[2, i] *= mass[term, index] if is_present else 0.0
                            group_mass += mass[2, i]
                        if group_mass == 0:
                            break
                    else:
                        cell = instructions[counter, 1]
                        if cell == last_cell:
                            cell, has_read_candidate = last_cell + candidate, True
                        old, old_size, term, size = term, size, 1 - term, 0
                        for k in range(values.shape[2]):
                            x, weight = values[puzzle, cell, k], probabilities[puzzle, cell, k]
                            for i in range(old_size):
                                v = support[old, i]
                                v = _apply_instruction(opcode, argument, v, x, slot_count)
                                v = v if 0 <= v < modulus else v % modulus
                                index = index_of[v]
                                if index < size and support[term, index] == v:
                                    mass[term, index] += mass[old, i] * weight
                                else:
                                    index_of[v] = size
                                    support[term, size], mass[term, size] = v, mass[old, i] * weight
                                    size += 1
                result[puzzle, candidate, program] = previous_groups_mass * group_mass
                if group_mass == 0 and not has_read_candidate:
                    break  # the context alone violates the formula, so all candidates get 0
