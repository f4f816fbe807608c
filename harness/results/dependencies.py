"""The stored form of what a job read, and results that read different versions of one thing.

A key is `kind:name`. A relative path starts at the run's working directory.

file               a file that the job opened: a hash of its content
named              a file or directory that a parameter names: a hash of its content
checked            a path that the job tested: a hash of its content, or whether it exists
mentioned          a file that a string in the solver names: a hash of its content
listing            a directory that the job listed: a hash of its names
workspace          like `named`, for a directory that the job wrote in: without the outputs of jobs
workspace-listing  the same for `listing`
output             a file that the job used and wrote: whether anything but a job has replaced it
directory          the working directory, if the job read a file in it by an absolute path: a hash
source             a module of the solver: a hash of its syntax tree
variable           an environment variable: a hash of its value
library            an installed distribution: its version and a hash of its files
module             a module that the solver may import, and that was not installed
external           an entry of `Solver.get_external_versions`
"""

from collections.abc import Iterable, Iterator, Mapping

from harness.results.schema import Result

Dependencies = dict[str, str]
UNSTABLE = "changed during the job"

# The workers of one run may differ in their libraries and variables, but not in these.
_INPUT_KINDS = ("file", "named", "external")


def split_key(key: str) -> tuple[str, str]:
    """Return the kind and the name in `key`."""
    kind, _, name = key.partition(":")
    return kind, name


def make_external_dependencies(versions: Mapping[str, object]) -> Dependencies:
    """Return the dependencies on `versions`, from `Solver.get_external_versions`."""
    return {f"external:{name}": str(version) for name, version in versions.items()}


def find_conflicts(runs: Iterable[Iterable[Result]]) -> Iterator[tuple[Result, str]]:
    """Yield each result of `runs` that read an older version of something, and that thing's name.

    `runs` are from the newest. Only results of one solver on one dataset are compared.
    """
    latest: dict[tuple[object, ...], tuple[str, int]] = {}
    for index, run in enumerate(runs):
        results = sorted(run, key=lambda item: item.provenance.get("finished", ""), reverse=True)
        keys = ((r.job.origin, *split_key(key)) for r in results for key in r.dependencies or ())
        outputs = {(origin, name) for origin, kind, name in keys if kind in ("output", "workspace")}
        for result in results:
            job, names = result.job, []
            for key, value in (result.dependencies or {}).items():
                kind, name = split_key(key)
                is_read = kind not in ("mentioned", "directory") and value != UNSTABLE
                if is_read and (job.origin, name) not in outputs:
                    scope = job.origin, job.data_fingerprint, job.limit, key
                    new_value, new_index = latest.setdefault(scope, (value, index))
                    if value != new_value and (index != new_index or kind in _INPUT_KINDS):
                        names.append(name)
            if names:
                yield result, names[0]
