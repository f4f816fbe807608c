"""Conversion of stored jobs from earlier format versions."""

from functools import cache
from typing import Any

from harness.results.schema import Job
from harness.tasks.registry import find_task, load_task, select_dataset

# Version 1 stored no declarations: the report derived them from these names.
_VERSION_1_DECLARATIONS: dict[str, tuple[str, dict[str, str]]] = {
    "chance": ("chance", {}),
    "candidates-only": ("context-blind", {}),
    "prae": ("ceiling", {}),
    "llm": ("language-model", {"Mode": "mode", "Examples": "shots"}),
}


@cache
def _find_content_fingerprint(task_id: str, limit: int | None, data: str, task_hash: str) -> str:
    """Return the fingerprint of the generated `data` if it still yields `task_hash`, else ""."""
    if not find_task(task_id) or (dataset := select_dataset(task_id, None)).name != data:
        return ""
    return dataset.fingerprint if load_task(task_id, None, limit).fingerprint == task_hash else ""


def parse_job(fields: dict[str, Any], version: int) -> Job:
    """Return the job with `fields`, as stored by format `version`."""
    if version == 1:
        role, columns = _VERSION_1_DECLARATIONS.get(fields["name"], ("reasoner", {}))
        values = {heading: fields["parameters"].get(name) for heading, name in columns.items()}
        fields.update(role=role, columns=values, benchmark=fields.pop("family"))
        # Version 1 fingerprinted generated data by the generator's source code.
        task = (fields[key] for key in ("task", "limit", "data", "task_fingerprint"))
        fields["data_fingerprint"] = _find_content_fingerprint(*task) or fields["data_fingerprint"]
    return Job(**fields)
