"""The commands. Their options have the names of harness.api's arguments."""

import errno
import sys
import textwrap
from functools import partial
from itertools import groupby
from typing import Any

import click
from click import argument, option

import harness
from harness.utils.paths import expand_path

_SPECS_HELP = "Comma-separated: a name, name[key=value,...], or FILE.py."
_PUBLISHED_HELP = "Show the paper's published rows beside the measured ones."
_DEVICE_HELP = "cpu, cuda or cuda:N. Default: cpu."
_solvers_option = option("--solvers", metavar="SPECS", multiple=True, help=_SPECS_HELP)
_data_option = option("--data", metavar="PATH", help="A directory or file. Default: generated.")
_force_option = option("--force", is_flag=True, help="Replace files that exist.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
def app() -> None:
    """Compare reasoners on Raven's progressive matrices."""


@app.command()
@_solvers_option
@option("--tasks", metavar="IDS", multiple=True, help="Ids or their prefixes. Default: id,ood.")
@_data_option
@option("--seeds", type=int, metavar="N", help="Run seeds 0 to N-1. Default: 1.")
@option("--limit", type=int, metavar="N", help="The first N test puzzles of each task.")
@option("--out", metavar="DIR", help="Default: results/run.")
@option("--jobs", type=int, metavar="N", help="Worker processes. Default: one per core.")
@option("--device", help=_DEVICE_HELP)
@option("--scheduler", metavar="ADDRESS", help="The tcp:// address of a Dask cluster.")
@option("--config", help="`paper`, or FILE.toml.")
@option("--published/--no-published", default=None, help=_PUBLISHED_HELP)
@option("--force", is_flag=True, default=None, help="Redo stored jobs and cached LLM requests.")
@option("--timeout", type=float, metavar="SECONDS", help="Fail a job that runs longer.")
@option("--dry-run", is_flag=True, help="List the jobs and their cost.")
def run(solvers: tuple[str, ...], tasks: tuple[str, ...], dry_run: bool, **options: Any) -> None:
    """Run solvers on tasks and print the tables. Repeating the command resumes it."""
    if dry_run:
        jobs = harness.dry_run(solvers or None, tasks or None, **options)
        from harness.report.formats.terminal import escape_text

        usage = jobs.iloc[:, jobs.columns.get_loc("status") + 1 :].sum()
        totals = "".join(f", {count:,} {unit}" for unit, count in usage.items())
        print(jobs.astype("string").fillna("").map(escape_text).to_string(index=False))
        print(f"Total: {(jobs.status == 'to run').sum()} jobs to run{totals}")
        return
    run_report = harness.run(solvers or None, tasks or None, **options)
    print(run_report.text())
    if failed_count := sum(result.status == "failed" for result in run_report.results):
        sys.exit(f"error: {failed_count} of {len(run_report.results)} jobs failed")


@app.command()
@argument("directories", metavar="DIR...", nargs=-1, required=True)
@option("--out", metavar="DIR", help="Default: the first directory.")
@option("--published", is_flag=True, help=_PUBLISHED_HELP)
def report(directories: tuple[str, ...], out: str | None, published: bool) -> None:
    """Make the tables, plots and HTML page of all stored results."""
    directory = expand_path(out or directories[0])
    stored_report = harness.read_results(*directories, published=published)
    try:
        paths = stored_report.write(directory)
        message = f"Wrote {next(path for path in paths if path.suffix == '.html')}"
    except OSError as error:
        if out or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        message = f"{directory} is read-only, so no files were written; --out names another"
    finally:
        print(stored_report.text())
    print(message, file=sys.stderr)


@app.command("list")
def list_all() -> None:
    """Show the solvers with their parameters, the tasks and the configs."""
    from harness.plugins.registry import describe_solvers

    wrap_text = partial(textwrap.fill, width=100, subsequent_indent=" " * 6, break_on_hyphens=False)
    lines = ["Solvers"]
    for solver in describe_solvers(snapshot=False):
        lines.append(f"  {solver['solver']}: {solver['summary']}")
        lines.append(wrap_text(solver["parameters"], initial_indent=" " * 6))
    lines.append("Tasks")
    for _, group in groupby(harness.list_tasks(), lambda task: task.partition("/")[0]):
        lines.append(wrap_text(" ".join(group), initial_indent="  "))
    lines += ["Configs", wrap_text(" ".join(harness.list_configs()), initial_indent="  ")]
    print("\n".join(filter(None, lines)))


@app.command()
@argument("solver")
def check(solver: str) -> None:
    """Test a solver for common bugs.

    SOLVER is a name, name[key=value,...], or FILE.py.
    """
    try:
        harness.check(solver)
    except AssertionError as failures:
        sys.exit(f"{solver} fails:\n{textwrap.indent(str(failures), '  ')}")
    print(f"{solver} passes: shape, NaN, repeatability, candidate order, batch, inputs")


@app.command()
@_solvers_option
@option("--task", "--tasks", default="id/center", help="One task's id. Default: id/center.")
@option("--puzzle", type=int, metavar="ID", help="A test puzzle's id. Default: the first.")
@_data_option
@option("--seed", type=click.IntRange(min=0), default=0)
@option("--device", default="cpu", help=_DEVICE_HELP)
@option("--out", default="puzzle.png", help="A .png, .pdf or .svg file. Default: puzzle.png.")
def show(**options: Any) -> None:
    """Render one puzzle, with each solver's scores and explanation."""
    print(harness.show(**options))
    print(f"Wrote {options['out']}", file=sys.stderr)


@app.group()
def data() -> None:
    """Generate, convert and describe puzzles."""


@data.command()
@argument("out")
@option("--count", default=10_000, help="Puzzles per constellation, split 6:2:2. Default: 10000.")
@option("--seed", default=0)
@option("--constellations", metavar="NAMES", help="Comma-separated. Default: all seven.")
@option("--columns", type=int, help="I-RAVEN-X: panels per row. Default: 10.")
@option("--range", "value_range", type=int, help="I-RAVEN-X: values per attribute. Default: 1000.")
@option("--confounders", type=int, help="I-RAVEN-X: noise attributes. Default: 0.")
@_force_option
def generate(out: str, **options: Any) -> None:
    """Generate I-RAVEN, or I-RAVEN-X if any of its options is given.

    OUT is FILE.npz, or a directory for IBM's JSON files.
    """
    dataset = harness.generate_data(out, **options)
    print(f"Wrote {out}: {dataset.name}, fingerprint {dataset.fingerprint}", file=sys.stderr)


@data.command()
@argument("source")
@argument("out")
@_force_option
def convert(source: str, out: str, force: bool) -> None:
    """Write puzzles to FILE.npz, or to a directory as IBM's JSON."""
    for path in harness.convert_data(source, out, force=force):
        print(f"Wrote {path}", file=sys.stderr)


@data.command()
@argument("source", required=False)
def describe(source: str | None) -> None:
    """Show counts, rules, fingerprints, and the puzzles repeated between splits.

    Without a SOURCE, it describes the generated default.
    """
    print(harness.describe_data(source).text())
