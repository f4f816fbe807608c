"""Writers that imitate the official generators, and assertions on what the readers return.

The writers share no code with the readers or the export.
"""

import json
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from harness import InputError, open_data
from harness.core.layout import CONSTELLATIONS
from harness.data.generator import generate

SPLITS = ("train", "val", "test")
ENTITY_KEYS = ("Type", "Size", "Color", "Angle")
RULE_ATTRIBUTES = ("Number", "Position", "Type", "Size", "Color")
RULES = ("Constant", "Progression", "Arithmetic", "Distribute_Three")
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
    "center": ["Center_Single"],
    "2x2": ["Distribute_Four"],
    "3x3": ["Distribute_Nine"],
    "left-right": ["Left_Center_Single", "Right_Center_Single"],
    "up-down": ["Up_Center_Single", "Down_Center_Single"],
    "out-in": ["Out_Center_Single", "In_Center_Single"],
    "out-in-grid": ["Out_Center_Single", "In_Distribute_Four"],
}
SETS = {name: generate(name, 10, seed=5) for name in CONSTELLATIONS}
CENTER, GRID = SETS["center"], SETS["2x2"]


def _encode_entities(component, slots):
    return [
        ([*slot, slot.side], dict(zip(ENTITY_KEYS, map(str, levels), strict=True)))
        for slot, levels in zip(component.slots, slots, strict=False)
        if levels[0] >= 0
    ]


def _encode_rules(codes):
    pairs = zip(RULE_ATTRIBUTES, codes, strict=True)
    rules = {attribute: RULES[code] for attribute, code in pairs if code >= 0}
    if "Number" in rules and "Position" in rules:
        del rules["Position"]
        rules["Number/Position"] = rules.pop("Number")
    return rules


def to_xml(puzzles, index, with_answer=True, mask=""):
    """Return puzzle `index` of `puzzles` as XML: I-RAVEN's if `with_answer`, else RAVEN's."""
    root, layout = ET.Element("Data"), puzzles.layout
    panels = ET.SubElement(root, "Panels")
    for panel in puzzles.panels[index].tolist():
        struct = ET.SubElement(ET.SubElement(panels, "Panel"), "Struct")
        for k, component in enumerate(layout.components):
            entities = _encode_entities(component, panel[k])
            element = ET.SubElement(struct, "Component", id=str(k))
            name, number = COMPONENT_NAMES[layout.name][k], str(len(entities) - 1)
            parent = ET.SubElement(element, "Layout", name=name, Number=number)
            for box, levels in reversed(entities):
                ET.SubElement(parent, "Entity", levels, bbox=json.dumps(box), mask=mask)
    groups = ET.SubElement(root, "Rules")
    for k, codes in enumerate([] if puzzles.rules is None else puzzles.rules[index]):
        group = ET.SubElement(groups, "Rule_Group", id=str(k))
        for attribute, name in _encode_rules(codes).items():
            ET.SubElement(group, "Rule", attr=attribute, name=name)
    if with_answer:
        modified = ET.SubElement(root, "Modified_attributes")
        for k in range(8):
            candidate = ET.SubElement(modified, "Candidate", id=str(k))
            if k != puzzles.answers[index]:
                ET.SubElement(candidate, "Attribute", component_id="0", name="Size")
    return ET.tostring(root, encoding="unicode")


def write_directory(root, puzzles, with_answer=True, mask="", **arrays):
    """Write XML and NPZ files, and return their directory. `predict` is deliberately wrong."""
    directory = root / FILE_NAMES[puzzles.layout.name]
    directory.mkdir(parents=True, exist_ok=True)
    for index, (key, answer) in enumerate(zip(puzzles.ids, puzzles.answers, strict=True)):
        stem = directory / f"RAVEN_{key}_{SPLITS[puzzles.splits[index]]}"
        stem.with_suffix(".xml").write_text(to_xml(puzzles, index, with_answer, mask))
        np.savez(stem.with_suffix(".npz"), target=answer, predict=(answer + 1) % 8, **arrays)
    return directory


def to_json(puzzles, answer_first=False):
    """Return `puzzles` as IBM's JSON document, or as lm-raven's if `answer_first`."""

    def encode_component(component, slots):
        boxes, levels = map(list, zip(*_encode_entities(component, slots), strict=True))
        return {"positions": boxes, "entities": levels} if len(component.slots) > 1 else levels[0]

    records, components = {}, puzzles.layout.components
    for index, (key, answer) in enumerate(zip(puzzles.ids, puzzles.answers.tolist(), strict=True)):
        panels = [[*map(encode_component, components, p)] for p in puzzles.panels[index].tolist()]
        record = {"rules": list(map(_encode_rules, puzzles.rules[index])), "rpm": panels}
        if answer_first:
            panels[8], panels[8 + answer] = panels[8 + answer], panels[8]
        else:
            record["target"] = answer
        records[str(key)] = record
    return records


def write_records(path, records, encoding="utf-8"):
    path.write_text(json.dumps(records), encoding)
    return path


def write_json(directory, puzzles, answer_first=False):
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{FILE_NAMES[puzzles.layout.name]}.json"
    return write_records(path, to_json(puzzles, answer_first))


def assert_reads_as(path, *expected_sets):
    dataset = open_data(path)
    assert dataset.constellations == tuple(puzzles.layout.name for puzzles in expected_sets)
    for expected in expected_sets:
        actual = dataset.load(expected.layout.name)
        assert (actual.layout, actual.rule_names) == (expected.layout, expected.rule_names)
        for key in ("panels", "answers", "ids", "splits", "rules"):
            np.testing.assert_array_equal(getattr(actual, key), getattr(expected, key), key)


def get_read_error(path):
    with pytest.raises(InputError) as caught:
        open_data(path)
    return str(caught.value)


def get_read_warnings(path, caplog):
    """Return the warnings of importing `path`, which a cached load must repeat."""
    loads = []
    for _ in range(2):
        caplog.clear()
        open_data(path)
        loads.append([record.message for record in caplog.records if record.levelname == "WARNING"])
    assert loads[0] == loads[1]
    return "\n".join(loads[0])
