"""I-RAVEN's rules in plain Python, one puzzle at a time. Shares no code with the generator.

A panel is a dict from slot to entity, and an entity is (type, size, color, angle). A rule is a
list of variants: predicates on the three rows, of values or of sets of slots.
"""

OFFSETS = (0, 1, 0)
ANGLE = 3


def make_row_rule(predicate):
    return lambda rows, slot_count: all(predicate(a, b, c, slot_count) for a, b, c in rows)


def make_step_rule(step):
    return make_row_rule(lambda a, b, c, _: b == a + step and c == b + step)


def make_shift_rule(step):
    def shift_slots(pattern, slot_count):
        return {(slot + step) % slot_count for slot in pattern}

    return make_row_rule(lambda a, b, c, n: b == shift_slots(a, n) and c == shift_slots(b, n))


def make_formula_rule(formula):
    return make_row_rule(lambda a, b, c, _: c == formula(a, b))


def make_rotation_rule(step):
    def matches_rows(rows, _):
        first, second, third = rows
        is_rotated = second == first[step:] + first[:step]
        return is_rotated and third == second[step:] + second[:step] and len(set(first)) == 3

    return matches_rows


SHIFTS = {"constant": [0], "progression": [-2, -1, 1, 2], "shift 3": [3], "shift -4": [-4]}
VALUE_RULES = {
    "constant": [make_step_rule(0)],
    "progression": [make_step_rule(step) for step in (-2, -1, 1, 2)],
    "arithmetic": [make_formula_rule(lambda a, b: a + b), make_formula_rule(lambda a, b: a - b)],
    "distribute-three": [make_rotation_rule(1), make_rotation_rule(2)],
    "c = 2a - b + 1": [make_formula_rule(lambda a, b: 2 * a - b + 1)],
    "c = b - a": [make_formula_rule(lambda a, b: b - a)],
    "c = a + b - 2": [make_formula_rule(lambda a, b: a + b - 2)],
    "step 3": [make_step_rule(3)],
    "step -4": [make_step_rule(-4)],
}
POSITION_RULES = {
    **{name: [make_shift_rule(step) for step in steps] for name, steps in SHIFTS.items()},
    "arithmetic": [make_formula_rule(lambda a, b: a | b), make_formula_rule(lambda a, b: a - b)],
    "distribute-three": [make_rotation_rule(1), make_rotation_rule(2)],
    "a XOR b": [make_formula_rule(lambda a, b: a ^ b)],
    "a AND b": [make_formula_rule(lambda a, b: a & b)],
    "b AND NOT a": [make_formula_rule(lambda a, b: b - a)],
}


def map_rows(panels, function):
    return [[function(panel) for panel in panels[start : start + 3]] for start in (0, 3, 6)]


def matches_rule(variants, rows, slot_count):
    return any(variant(rows, slot_count) for variant in variants)


def get_levels(panel, attribute):
    return {entity[attribute] for entity in panel.values()}


def has_persistent_entities(panels, position_rule, attributes, slot_count):
    """Return whether every entity keeps `attributes` as `position_rule` moves it along a row."""
    rows = map_rows(panels, lambda p: {s: [p[s][a] for a in attributes] for s in p})
    if position_rule == "distribute-three":
        return all(sorted(a.values()) == sorted(p.values()) for a, *rest in rows for p in rest)
    return any(
        all(
            {(slot + step) % slot_count: entity for slot, entity in before.items()} == after
            for a, b, c in rows
            for before, after in ((a, b), (b, c))
        )
        for step in SHIFTS[position_rule]
    )


def has_uniform_rows(panels, attributes):
    """Return whether all entities of a row agree in `attributes`. Row 3 may be incomplete."""
    rows = [panels[:3], panels[3:6], panels[6:]]
    return all(
        len(set().union(*(get_levels(panel, attribute) for panel in row))) == 1
        for row in rows
        for attribute in attributes
    )


def matches_labels(panels, labels, slot_count):
    """Return whether the nine `panels` of one component obey the rules named in `labels`."""
    number, position, *entity_labels = labels
    if number and not matches_rule(VALUE_RULES[number], map_rows(panels, len), slot_count):
        return False
    patterns = map_rows(panels, frozenset)
    if position and not matches_rule(POSITION_RULES[position], patterns, slot_count):
        return False
    for attribute, name in enumerate(entity_labels):
        if name != "constant":
            level_sets = [get_levels(panel, attribute) for panel in panels]
            values = map_rows([min(levels) + OFFSETS[attribute] for levels in level_sets], int)
            is_mixed = any(len(levels) > 1 for levels in level_sets)
            if is_mixed or not matches_rule(VALUE_RULES[name], values, slot_count):
                return False
    constant = [attribute for attribute, name in enumerate(entity_labels) if name == "constant"]
    if position in SHIFTS or position == "distribute-three":
        return has_persistent_entities(panels, position, [*constant, ANGLE], slot_count)
    # Entities are resampled, so a constant attribute is noise unless the component is uniform.
    is_uniform = has_uniform_rows(panels[:8], [*constant, ANGLE])
    return not is_uniform or has_uniform_rows(panels, constant)


def find_valid_candidates(puzzles):
    """Return, for each of `puzzles`, the candidates that complete it under its labelled rules."""
    names = [*puzzles.rule_names, None]
    results = []
    for levels, rules in zip(puzzles.panels.tolist(), puzzles.rules.tolist(), strict=True):
        valid = range(8)
        for index, component in enumerate(puzzles.layout.components):
            labels = [names[label] for label in rules[index]]
            panels = [
                {slot: entity for slot, entity in enumerate(panel[index]) if entity[0] >= 0}
                for panel in levels
            ]
            count = len(component.slots)
            valid = [
                k for k in valid if matches_labels([*panels[:8], panels[8 + k]], labels, count)
            ]
        results.append(valid)
    return results
