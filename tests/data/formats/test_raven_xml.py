"""RAVEN's XML and NPZ files read as the puzzles that were written, or are rejected."""

import re
from zipfile import ZipFile

import numpy as np
import pytest
from lxml import etree

from harness import open_data
from harness.core.layout import CONSTELLATIONS
from harness.data.rendering import render_panels
from tests.helpers.official_data import extract_official_sample, requires_official_data
from tests.helpers.raven_files import (
    CENTER,
    FILE_NAMES,
    GRID,
    assert_reads_as,
    get_read_error,
    write_directory,
)

XML, NPZ = "RAVEN_3_train.xml", "RAVEN_3_train.npz"


@pytest.fixture
def directory(tmp_path):
    return write_directory(tmp_path / "data", GRID)


def test_answer_comes_from_the_xml_alone_or_the_npz_alone(tmp_path):
    for file in write_directory(tmp_path / "i-raven", GRID).glob("*.npz"):
        file.unlink()
    assert_reads_as(tmp_path / "i-raven", GRID)
    assert_reads_as(write_directory(tmp_path / "raven", GRID, with_answer=False), GRID)


def format_xml(text):
    return etree.tostring(etree.fromstring(text), pretty_print=True, encoding="unicode")


XML_VARIANTS = {
    "pretty": lambda text: format_xml(text).encode(),
    "crlf and bom": lambda text: format_xml(text).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "attribute order": lambda text: etree.tostring(etree.fromstring(text), method="c14n"),
    "comments": lambda text: re.sub(r"(<Candidate id=...) />", r"\1><!-- a --></Candidate>", text),
    "decimal points": lambda text: re.sub(r'(Size|Number)="(\d)"', r'\1="\2.0"', text),
    "rule spelling": lambda text: text.replace("_Three", " three").replace("Constant", "CONSTANT"),
}


@pytest.mark.parametrize("variant", XML_VARIANTS)
def test_xml_formatting_does_not_change_the_puzzles(tmp_path, variant):
    for file in write_directory(tmp_path, GRID).glob("*.xml"):
        content = XML_VARIANTS[variant](file.read_text())
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_reads_as(tmp_path, GRID)


def test_python_2_npz_is_read_without_opening_its_other_arrays(tmp_path):
    files = sorted(write_directory(tmp_path, CENTER, with_answer=False).glob("*.npz"))
    header = b"{'descr': '<i8', 'fortran_order': False, 'shape': (1L,), }".ljust(69) + b"\n"
    for file, answer in zip(files, CENTER.answers, strict=True):
        with ZipFile(file, "w") as archive:
            archive.writestr("target.npy", b"\x93NUMPY\1\0F\0" + header + answer.tobytes())
            archive.writestr("image.npy", "no image")
            archive.writestr("structure.npy", "no array")
    assert_reads_as(tmp_path, CENTER)


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        ("</Panels>.*", "", "truncated or malformed XML"),
        (".+", "", "Document is empty"),
        ("<Panel>.*?</Panel>", "", "15 panels, not 16"),
        (r'Color="\d"', 'Color="10"', "panel 0 has color 10, out of the range 0 to 9"),
        (r'Type="\d"', 'Type="0"', "panel 0 has type 0, out of the range 1 to 5"),
        (r'Size="\d"', 'Size="-1"', "Size is '-1', out of range"),
        (r'Size="\d"', 'Size="2.5"', "Size is '2.5', not an integer"),
        (r'Size="\d"', "", "Size is missing"),
        (r'bbox=".*?"', 'bbox="[0.4, 0.4, 0.5, 0.5]"', "matches no slot of 2x2"),
        ("<Entity .*?/>", "", "panel 0: Number declares"),
        ("Distribute_Four", "Distribute_Five", "none of RAVEN's constellations"),
        ("<Attribute .*?/>", "", "2 candidates are listed as unmodified"),
        ("<Data>", '<!DOCTYPE Data [<!ENTITY a "b">]><Data>&a;', "entities are not expanded"),
    ],
)
def test_invalid_xml_is_rejected_with_its_cause(directory, pattern, replacement, cause):
    (directory / XML).write_text(
        re.sub(pattern, replacement, (directory / XML).read_text(), count=1)
    )
    message = get_read_error(directory)
    assert message.startswith("1 invalid file") and XML in message and cause in message


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"target": (GRID.answers[3] + 1) % 8}, "disagrees with its XML"),
        ({"target": GRID.answers[3], "meta_matrix": np.zeros((8, 9))}, "disagrees with its XML"),
        ({"predict": GRID.answers[3]}, "the answer is missing"),
        ({"target": 8}, "target is 8, out of range"),
        ({"target": np.array([GRID.answers[3]], object)}, "allow_pickle=False"),
    ],
)
def test_invalid_npz_is_rejected_with_its_cause(directory, arrays, cause):
    np.savez(directory / NPZ, **arrays)
    message = get_read_error(directory)
    assert message.startswith("1 invalid file") and NPZ in message and cause in message


@requires_official_data
@pytest.mark.parametrize("name", ["I-RAVEN", "RAVEN", "RAVEN-F"])
def test_official_samples_agree_with_their_npz_files(tmp_path, name):
    dataset = open_data(root := extract_official_sample(name, tmp_path))
    assert dataset.constellations == tuple(CONSTELLATIONS)
    assert dataset.benchmark == ("I-RAVEN" if name == "I-RAVEN" else "unknown")
    for key, directory in FILE_NAMES.items():
        puzzles = dataset.load(key)
        files = [dict(np.load(file)) for file in sorted((root / directory).glob("*.npz"))]
        assert puzzles.answers.tolist() == [file["target"] for file in files]
        rendered = render_panels(puzzles.panels[-2:], puzzles.layout, 160).astype(float)
        assert np.abs(rendered - [file["image"] for file in files[-2:]]).mean() < 2
