"""The errors and warnings of an import, collected per file and formatted together."""

from collections import defaultdict
from pathlib import Path

from harness.data.formats.split_names import find_named_splits
from harness.data.puzzles import SPLITS
from harness.errors import InputError

MAX_LISTED_ERRORS = 20
_MAX_LISTED_NAMES = 7
_UNREAD = "not read as puzzles (give a zip or a compact file by itself, and unpack other archives)"


class Diagnostics:
    """The problems with the files under `root`, a directory or a zip archive.

    Attributes:
        errors: The error message of each invalid file, by name.
        unread: The names of the files that contain no puzzles.
        warnings: The names of the files that each warning applies to.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.errors: dict[str, str] = {}
        self.unread: list[str] = []
        self.warnings = defaultdict(list, {_UNREAD: self.unread})

    def check_split_names(self, name: str, splits: set[int]) -> None:
        """Warn if `name`, a JSON file or a directory with a final "/", contradicts its `splits`."""
        named = find_named_splits(self.root, name)
        is_json = not name.endswith("/")
        if is_json and len(splits) == 1 and named == splits != find_named_splits(Path("/"), name):
            # Only the root's name says so, and a scratch directory is often called `test`.
            reason = "the directory is named after that split, and no `split` key says otherwise"
            self.warnings[f"all read as {SPLITS[min(splits)]} puzzles: {reason}"].append(name)
        elif named and not named >= splits:
            source = "`split` keys" if len(named) == 1 else "`split` keys or else the indices"
            source = source if is_json else "the file names"
            expected, actual = ([SPLITS[index] for index in sorted(s)] for s in (named, splits))
            detail = f"named as {' and '.join(expected)} data, but read as {', '.join(actual)}"
            reason = f"splits come from {source}, and only test puzzles are scored"
            self.warnings[f"{detail}: {reason}"].append(name)

    def raise_errors(self) -> None:
        """Raise InputError with the number of invalid files and the first errors, if any."""
        lines = [f"{name}: {message}" for name, message in sorted(self.errors.items())]
        if len(lines) == 1:
            raise InputError(f"1 invalid file in {self.root}: {lines[0]}")
        if lines:
            text = _join_truncated(lines, MAX_LISTED_ERRORS, "\n  ")
            raise InputError(f"{len(lines):,} invalid files in {self.root}:\n  {text}")

    def format_warnings(self) -> list[str]:
        """Return one line per warning, with the files that it applies to."""
        files = {warning: sorted(names) for warning, names in self.warnings.items() if names}
        return [f"{_join_truncated(files[key], _MAX_LISTED_NAMES, ', ')}: {key}." for key in files]


def _join_truncated(items: list[str], limit: int, separator: str) -> str:
    remainder = [f"and {len(items) - limit:,} more"] if len(items) > limit else []
    return separator.join(items[:limit] + remainder)
