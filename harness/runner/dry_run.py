"""`run --dry-run`: the status and estimated usage of each job."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from harness.errors import Skip
from harness.evaluation.environment import make_runtime
from harness.evaluation.pipeline import Pipeline
from harness.runner.plan import Plan
from harness.runner.reuse import find_reusable
from harness.utils.process_state import preserve_process_state


def estimate_jobs(plan: Plan) -> list[dict[str, Any]]:
    """Return a row per job of `plan`: its size, its status, and the solver's `estimate`."""
    reuse, rows = find_reusable(plan, is_offline=True), []
    load_task = lru_cache(1)(plan.load_task)
    # One instance per label, so that it can count once what several jobs share.
    get_solver = cache(lambda label: plan.configs[label].build_solver())
    for job in sorted(plan.jobs, key=lambda job: job.task):
        config, usage = plan.configs[job.solver], {}
        status = "broken" if config.load_error else "to run"
        status = "stored" if job.key in reuse.results else status
        if status == "to run":
            task, runtime = load_task(job.task), make_runtime(job.seed, job.device, is_local=False)
            runtime = replace(runtime, force=plan.settings.force)
            with preserve_process_state(), config.plugin.wrap_errors():
                try:
                    pipeline = Pipeline(task, config.declarations, config.plugin.source, runtime)
                    inputs = pipeline.prepare_examples()[0], pipeline.prepare_problems()
                    usage = get_solver(job.solver).estimate(*inputs, runtime)
                except Skip:
                    status = "skipped"
        row = {"solver": job.solver, "task": job.task, "seed": job.seed}
        if reuse.reasons:
            row["redone because"] = reuse.reasons.get(job.key, "")
        puzzle_count = len(plan.test_splits[job.test_fingerprint])
        rows.append({**row, "n": puzzle_count, "status": status, **usage})
    return rows
