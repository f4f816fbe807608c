"""What a module's source text imports, and a hash of it that ignores comments and formatting."""

import ast
import importlib.util
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from harness.plugins.snapshot_importer import SourceFile
from harness.utils.hashing import compute_hash

# Code that reads docstrings, and libraries that turn them into prompts.
_READS_DOCSTRINGS = re.compile(r"__doc__|getdoc|'(dspy|langchain|pydantic)")
_READS_LOCATION = re.compile(r"'(__file__|__path__|__spec__|getfile|getsourcefile|resources)'")
_STRING_CONSTANT = re.compile(r"Constant\(value='([^'\\]+)'")


@lru_cache(maxsize=1024)
def _parse_module(text: bytes) -> tuple[str, list[str], list[ast.Import | ast.ImportFrom]]:
    """Return the syntax tree of `text` without docstrings, those docstrings, and the imports."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # importing the module reports the error
        return repr(text), [], []
    nodes: list[ast.AST] = [tree]
    docstrings = []
    for node in nodes:  # not ast.walk, which spends its time in expressions
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            nodes += getattr(node, block, [])
        for statement in [*getattr(node, "body", ())]:
            match statement:
                case ast.Expr(ast.Constant(str(docstring))):
                    docstrings.append(inspect.cleandoc(docstring))
                    vars(node)["body"].remove(statement)
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    return ast.dump(tree), docstrings, imports


def hash_syntax(files: Mapping[str, SourceFile]) -> str:
    """Return a hash of the syntax trees of `files`, with docstrings only if the code reads them."""
    parsed = {name: _parse_module(file.text) for name, file in files.items()}
    uses_docstrings = any(_READS_DOCSTRINGS.search(tree) for tree, _, _ in parsed.values())
    return compute_hash({name: parts[: 1 + uses_docstrings] for name, parts in parsed.items()})


def uses_own_location(file: SourceFile) -> bool:
    """Return whether the code in `file` can find the directory that it is in."""
    return bool(_READS_LOCATION.search(_parse_module(file.text)[0]))


def list_strings(file: SourceFile) -> list[str]:
    """Return the string constants in `file` that contain no quote and no escape."""
    return _STRING_CONSTANT.findall(_parse_module(file.text)[0])


def list_constants(file: SourceFile) -> dict[str, object]:
    """Return the numbers and strings that `file` computes from literals alone, by global name."""
    values: dict[str, object] = {}
    for statement in ast.parse(file.text).body:
        if isinstance(statement, ast.Assign):
            with suppress(NameError):  # it needs an import or a built-in function
                exec(ast.unparse(statement), {"__builtins__": {}}, values)
    return {name: value for name, value in values.items() if isinstance(value, int | float | str)}


def has_import_effects(file: SourceFile) -> bool:
    """Return whether importing `file` calls a function, other than a decorator."""
    with suppress(SyntaxError, ValueError):
        nodes: list[ast.AST] = [ast.parse(file.text)]
        for node in nodes:
            if isinstance(node, ast.Call):
                return True
            if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                nodes += node.body if isinstance(node, ast.ClassDef) else ast.iter_child_nodes(node)
    return False


def iterate_imports(name: str, file: SourceFile) -> Iterator[str]:
    """Yield every module that `file`, the module `name`, may import, also inside functions."""
    package = name if file.path.stem == "__init__" else name.rpartition(".")[0]
    yield package
    with suppress(ImportError):  # importing the module reports the error
        for node in _parse_module(file.text)[2]:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            else:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield base
                yield from (f"{base}.{alias.name}" for alias in node.names)
