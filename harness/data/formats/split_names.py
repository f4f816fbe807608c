"""The splits that the names of files and directories specify."""

import os
import re
from pathlib import Path

from harness.data.formats.raven_schema import FILE_NAMES
from harness.data.puzzles import SPLITS

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), SPLITS.index("train")),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), SPLITS.index("val")),
    **dict.fromkeys(("test", "testing"), SPLITS.index("test")),
}
"""The spellings of the splits, each with its index in SPLITS."""

_SPLIT_PATTERN = "|".join(sorted(SPLIT_WORDS, key=len, reverse=True))
_COMPOUND_WORD = re.compile(f"((?:{_SPLIT_PATTERN})+)(?:set|data|dataset|split)?")
# The words that may accompany a split in a directory's name, as in `test_set` or `I-RAVEN-test`.
_DATA_WORDS = {"set", "data", "dataset", "split", "puzzles", "json", "xml", "zip"}
_DATA_WORDS |= {"a", "i", "x", "raven", "iraven", "fair", *"_".join(FILE_NAMES.values()).split("_")}


def _split_words(name: str, pattern: str) -> list[str]:
    """Return the lowercase matches of `pattern` in `name`, where a capital starts a new word."""
    return re.findall(pattern, re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _parse_word(word: str) -> set[int]:
    """Return the splits that all of `word` names: one for `testset`, none for `latest`."""
    match = _COMPOUND_WORD.fullmatch(word)
    return {SPLIT_WORDS[part] for part in re.findall(_SPLIT_PATTERN, match[1])} if match else set()


def parse_directory_splits(name: str) -> set[int]:
    """Return the splits that directory `name` specifies. One such as `test_run` specifies none."""
    words = [w for w in _split_words(name, "[a-z0-9]+") if not (w in _DATA_WORDS or w.isdigit())]
    splits = list(map(_parse_word, words))
    return set().union(*splits) if all(splits) else set()


def find_named_splits(root: Path, name: str) -> set[int]:
    """Return the splits in the innermost part of path `name`, under `root`, that names any.

    The last part of `root` counts too. A `name` that ends in "/" is a directory.
    """
    *directories, file_name = name.split("/")
    # `dev` is more often a directory of projects than a split, unless it is inside the data.
    if (root_name := Path(os.path.abspath(root)).name).lower() != "dev":  # noqa: PTH100
        directories.insert(0, root_name)
    words = _split_words(re.sub(r"(?i)max[-_ ]?val", "", file_name), "[a-z]+")
    file_splits: set[int] = set().union(*map(_parse_word, words))
    return next(filter(None, [file_splits, *map(parse_directory_splits, directories[::-1])]), set())


def find_named_split(root: Path, name: str) -> int | None:
    """Return the split of file `name` under `root`, or None unless its path names exactly one."""
    splits = find_named_splits(root, name)
    return splits.pop() if len(splits) == 1 else None
