"""Every public function and class documents its parameters and its return value."""

import ast
import re

import pytest

from tests.helpers.cli import ROOT

PATHS = sorted(path for name in ("harness", "solvers") for path in (ROOT / name).rglob("*.py"))
TREES = {path: ast.parse(path.read_bytes()) for path in PATHS}
# An override inherits the docstring of its base method.
DOCUMENTED_METHODS = {
    (owner.name, method.name)
    for tree in TREES.values()
    for owner in tree.body
    if isinstance(owner, ast.ClassDef)
    for method in owner.body
    if isinstance(method, ast.FunctionDef) and ast.get_docstring(method)
}


def get_parameters(node):
    if isinstance(node, ast.FunctionDef):
        names = [item.arg for item in ast.walk(node.args) if isinstance(item, ast.arg)]
        return [name for name in names if name not in ("self", "cls") and name[0] != "_"]
    constructors = [item for item in node.body if getattr(item, "name", "") == "__init__"]
    fields = [item for item in node.body if isinstance(item, ast.AnnAssign)]
    names = [item.target.id for item in fields if "ClassVar" not in ast.unparse(item.annotation)]
    return get_parameters(constructors[0]) if constructors else names


def find_omissions(scope):
    for node in scope.body:
        if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.name[0] == "_":
            continue
        decorators = " ".join(map(ast.unparse, node.decorator_list))
        docstring = ast.get_docstring(node)
        if docstring is None:
            is_inherited = node.name in {name for _, name in DOCUMENTED_METHODS}
            if not (is_inherited and getattr(scope, "bases", None)):
                yield f"{node.name}: no docstring"
        elif not re.search(r"command|group|property", decorators):  # click documents options
            for name in get_parameters(node):
                if not re.search(rf"\b{name}\b", docstring):
                    yield f"{node.name}: parameter {name}"
            returns = ast.unparse(node.returns) if getattr(node, "returns", None) else "None"
            is_documented = re.search(r"(?i)\b(return|yield)", docstring)
            if returns not in ("None", "NoReturn", "Iterator[None]") and not is_documented:
                yield f"{node.name}: return value"
        if isinstance(node, ast.ClassDef):
            yield from find_omissions(node)


@pytest.mark.parametrize("path", PATHS, ids=lambda path: str(path.relative_to(ROOT)))
def test_public_definitions_are_documented(path):
    assert list(find_omissions(TREES[path])) == []
