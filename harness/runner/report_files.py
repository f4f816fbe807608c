"""Which report a run writes, and where, so that a trial never replaces a full run's tables."""

import logging
import re
from pathlib import Path

from harness.errors import InputError
from harness.report import Report
from harness.report.coverage import read_coverage, read_summary_rows
from harness.report.output_directory import lock_directory, read_manifest, select_subdirectory
from harness.runner.settings import Settings
from harness.runner.stored_report import read_report

log = logging.getLogger("harness")


def write_run_report(report: Report, settings: Settings) -> None:
    """Write the files of `report`, which is on the jobs that `settings` request.

    If that would lose figures of the existing report, the files are on all stored results,
    or else in a subdirectory.
    """
    directory = settings.out
    with lock_directory(directory):
        limit = read_coverage(directory).limit
        if settings.limit and (limit is None or limit > settings.limit):
            directory = select_subdirectory(directory, f"limit-{settings.limit}")
        try:
            selected = _select_report(report, settings, directory)
            if selected is not report and _has_missing_jobs(selected, directory):
                selected, directory = report, select_subdirectory(directory, "trial")
        except InputError as error:
            log.warning("The report's files in %s were not updated: %s", directory, error)
            return
        scope = "" if selected is report else ", with the results of earlier runs"
        for path in selected.write(directory):
            if path.suffix == ".html":
                log.info("Wrote %s%s", path, scope)


def _has_missing_jobs(report: Report, directory: Path) -> bool:
    """Return whether `report` lacks a job of the one in `directory`, as it does after an edit."""
    rows = read_summary_rows(directory, read_manifest(directory))
    jobs = [result.job for result in report.results]
    covered = {(_strip_label(j.solver), j.task, str(j.seed), str(j.limit or "")) for j in jobs}
    listed = {(_strip_label(r["solver"]), r["task"], r["seed"], r["limit"]) for r in rows}
    return not listed <= covered


def _strip_label(label: str) -> str:
    """Return the solver's name in `label`: a sweep's other rows are outdated, not lost."""
    return re.split(r"\[| \(", label.lstrip("'"))[0]


def _select_report(report: Report, settings: Settings, directory: Path) -> Report:
    """Return `report` if it may replace the one in `directory`, else one on all stored results."""
    old, new = read_coverage(directory), report.coverage
    is_trial = new.puzzle_count < old.puzzle_count
    if not is_trial and {*old.tables} <= {*new.tables} and {*old.datasets} <= {*new.datasets}:
        return report
    stored = read_report([settings.out], settings.published or old.published)
    results = stored.results
    if directory != settings.out:
        results = [result for result in results if result.job.limit == settings.limit]
    main_dataset = old.main_dataset if is_trial else ""
    return Report(results, stored.puzzles, stored.published, stored.notes, main_dataset)
