"""The spec syntax."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness.plugins.specs import Spec, format_spec, parse_specs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("vrf, mlp,", [("vrf", {}), ("mlp", {})]),
        ("a[m=llama3:8b, u=http://[::1]:80/v?x=1]", [("a", {"m": "llama3:8b", "u": "http://[::1]:80/v?x=1"})]),
        ("a[x='1,]',y=it's]", [("a", {"x": "1,]", "y": "it's"})]),
        ("Bob's [old]/a.py:B[x=b.py]", [("Bob's [old]/a.py:B", {"x": "b.py"})]),
        ("a[x=[1,2],y=3]", [("a", {"x": "1", "y": "3"}), ("a", {"x": "2", "y": "3"})]),
    ],
)  # fmt: skip
def test_specs_are_parsed(text, expected):
    assert parse_specs(text) == [Spec(*spec) for spec in expected]


@pytest.mark.parametrize("text", ["a[x=1", "a]", "a[x]", "a[x=1,x=2]", "a[x=[]]"])
def test_malformed_specs_are_refused(text):
    with pytest.raises(InputError):
        parse_specs(text)


@given(st.text("ab ,=[]:/.é", max_size=8))
def test_label_parses_back_to_its_spec(value):
    assert parse_specs(format_spec("a", {"x": value, "y": 1})) == [
        Spec("a", {"x": value, "y": "1"})
    ]
