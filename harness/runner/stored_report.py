"""The report on stored results."""

from collections.abc import Sequence
from pathlib import Path

from harness.dependencies.changes import ChangeFinder
from harness.errors import InputError
from harness.report import Report
from harness.results.merging import merge_selections
from harness.results.selection import select_results
from harness.results.store import Store


def read_report(directories: Sequence[Path], published: bool) -> Report:
    """Return the report on the results in `directories`, with published rows if `published`."""
    if not directories:
        raise InputError("name at least one results directory")
    stores, finder = [Store(path) for path in directories], ChangeFinder()
    selections = {s.directory: select_results(s, finder.describe_changes) for s in stores}
    selection, test_splits = merge_selections(selections), {}
    for fingerprint in {result.job.test_fingerprint for result in selection.results}:
        owners = [store for store in stores if store.get_puzzles_path(fingerprint).exists()]
        test_splits[fingerprint] = (owners or stores)[0].read_puzzles(fingerprint)
    return Report(selection.results, test_splits, published, selection.notes)
