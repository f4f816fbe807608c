"""File I/O in a results directory.

jobs/KEY.parquet   one job's result, with a row per puzzle
puzzles/HASH.npz   the test puzzles of a task
runs/HASH.json     a run manifest: the jobs that one command requested, and when
"""

import json
import logging
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from harness.core.layout import CANDIDATE_COUNT
from harness.core.solver import Description, LearnedRule
from harness.data.formats.npz import read_compact, write_compact
from harness.data.puzzles import UNKNOWN_BENCHMARK, Puzzles
from harness.errors import InputError
from harness.results.migrations import parse_job
from harness.results.schema import Job, Records, Result
from harness.utils.atomic_write import open_atomic, write_text_atomic
from harness.utils.hashing import compute_hash
from harness.utils.versioned_files import READ_ERRORS, parse_header

VERSION = 3
log = logging.getLogger("harness")


def _to_array(column: pa.ChunkedArray) -> NDArray[Any]:
    # Not `to_numpy`, which imports pandas. DLPack does not support bit-packed booleans.
    if column.type == pa.bool_():
        return np.array(column.to_pylist(), bool)
    return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])


def _parse_result(path: Path) -> Result:
    table = pq.ParquetFile(path).read(use_threads=False)
    metadata = table.schema.metadata
    columns = {name: _to_array(table[name]) for name in table.column_names}
    if compute_hash(metadata[b"result"], *columns.values()).encode() != metadata[b"checksum"]:
        raise ValueError("its checksum does not match")
    header = parse_header(metadata[b"result"], VERSION, path)
    rules = [LearnedRule(**rule) for rule in header["description"]["rules"]]
    header["description"] = Description(**header["description"] | {"rules": rules})
    header["job"] = parse_job(header["job"], header.pop("version"))
    header.setdefault("is_seed_dependent", header["job"].role != "ceiling")  # before version 3
    if header["status"] == "done":
        scores = np.stack([columns[f"score_{index}"] for index in range(CANDIDATE_COUNT)], axis=1)
        arrays = {name: columns[name] for name in ("puzzle", "answer", "pick", "tied")}
        header["records"] = Records(**arrays, scores=scores)
    return Result(**header)


@dataclass(frozen=True, eq=False)
class Manifest:
    """The record of one run. The field names are stored.

    Attributes:
        started: The start time, in seconds since the epoch.
        jobs: The requested jobs.
        outdated: The completion time of each stored result that the run found outdated, by key.
        sources: The dependencies on each solver's source files, by `Job.origin`.
        working_directory: The run's working directory, relative to the results directory.
        installation: A hash of the machine and the environment of the jobs, or "" for a cluster.
    """

    started: float
    jobs: list[Job]
    outdated: dict[str, str] = field(default_factory=dict)
    sources: dict[str, dict[str, str]] = field(default_factory=dict)
    working_directory: str = "."
    installation: str = ""


@dataclass(frozen=True)
class Store:
    """The files of the results `directory`."""

    directory: Path

    def get_result_path(self, job: Job) -> Path:
        """Return the path of the result of `job`."""
        return self.directory / "jobs" / f"{job.key}.parquet"

    def get_traceback_path(self, job: Job) -> Path:
        """Return the path of the traceback that a failure of `job` writes."""
        return self.directory / "failures" / f"{job.key}.txt"

    def get_puzzles_path(self, fingerprint: str) -> Path:
        """Return the path of the test split with `fingerprint`."""
        return self.directory / "puzzles" / f"{fingerprint}.npz"

    def write_result(self, result: Result) -> None:
        """Store `result`. A failure writes its traceback, but replaces no finished result."""
        job = result.job
        if result.status == "failed":
            write_text_atomic(self.get_traceback_path(job), result.traceback or result.message)
            if (other := self.read_result(job)) and other.records:
                return
        else:
            self.get_traceback_path(job).unlink(missing_ok=True)
        text = json.dumps({"version": VERSION, **asdict(replace(result, records=None))}).encode()
        columns = result.records.to_columns() if result.records else {"puzzle": np.empty(0, int)}
        metadata = {"result": text, "checksum": compute_hash(text, *columns.values())}
        with open_atomic(self.get_result_path(job)) as file:
            pq.write_table(pa.table(columns, metadata=metadata), file)

    def read_result(self, job: Job) -> Result | None:
        """Return the stored result under the names of `job`, or None if it is absent or corrupt."""
        if not (path := self.get_result_path(job)).exists():
            return None
        try:
            result = _parse_result(path)
            if result.job.key != job.key:
                raise ValueError("it contains another job")
        except (*READ_ERRORS, pa.ArrowException) as error:
            subject = f"{job.solver} on {job.task}, seed {job.seed}"
            log.warning("%s is corrupt, and `run` reruns it (%s): %s", path, subject, error)
            return None
        return replace(result, job=job)

    def read_puzzles(self, fingerprint: str) -> Puzzles:
        """Return the test split with `fingerprint`."""
        dataset = read_compact(self.get_puzzles_path(fingerprint))
        return dataset.load(dataset.constellations[0])

    def write_puzzles(self, puzzles: Puzzles) -> None:
        """Store the test split `puzzles`, unless an intact copy exists."""
        with suppress(InputError):
            if self.read_puzzles(puzzles.fingerprint).fingerprint == puzzles.fingerprint:
                return
        path = self.get_puzzles_path(puzzles.fingerprint)
        write_compact(path, {puzzles.layout.name: puzzles}, UNKNOWN_BENCHMARK)

    def write_manifest(self, manifest: Manifest) -> None:
        """Store `manifest`. Reports then omit the results that its jobs supersede."""
        fields = asdict(manifest)
        path = self.directory / "runs" / f"{compute_hash(fields['jobs'])}.json"
        write_text_atomic(path, json.dumps({"version": VERSION, **fields}))

    def read_manifests(self) -> list[Manifest]:
        """Return the manifests, from the oldest. Raise InputError if there is none."""
        manifests = []
        for path in self.directory.glob("runs/*.json"):
            if not re.fullmatch("[0-9a-f]{20}", path.stem):  # a file of the user's
                continue
            try:
                header = parse_header(path.read_bytes(), VERSION, path)
                version = header.pop("version")
                header["jobs"] = [parse_job(fields, version) for fields in header["jobs"]]
                manifests.append(Manifest(**header))
            except READ_ERRORS as error:
                raise InputError(f"{path} is corrupt; run its command again: {error}") from error
        if not manifests:
            raise InputError(f"no results in {self.directory}")
        return sorted(manifests, key=lambda manifest: manifest.started)
