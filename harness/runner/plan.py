"""From settings to jobs. An invalid request is detected here, before any work starts."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from harness.core.limits import MAX_JOB_COUNT, check_limit
from harness.core.parameters import get_fields
from harness.data.puzzles import Dataset, Puzzles
from harness.dataset_io.loading import resolve_dataset
from harness.errors import InputError
from harness.evaluation.environment import validate_device
from harness.plugins.plugin import PluginError
from harness.plugins.solver_config import SolverConfig, resolve_solvers
from harness.plugins.specs import Spec
from harness.results.schema import PROTOCOL_VERSION, Job
from harness.runner.settings import Settings
from harness.tasks.registry import expand_task_ids, get_task, load_task, select_dataset
from harness.tasks.task import Task, TaskUnavailableError
from harness.utils.hashing import compute_hash

log = logging.getLogger("harness")


@dataclass(frozen=True)
class Plan:
    """The jobs of a run.

    Attributes:
        settings: The request.
        dataset: The user's data, or None for the default.
        configs: The solvers, by label, in row order.
        jobs: One per solver, task and seed, in that order.
        test_splits: The test puzzles, by fingerprint.
        training_fingerprints: Each task's `training_fingerprint`, by task id.
        task_sizes: The number of levels in each task, by task id: an estimate of its jobs' cost.
    """

    settings: Settings
    dataset: Dataset | None
    configs: dict[str, SolverConfig]
    jobs: list[Job] = field(default_factory=list)
    test_splits: dict[str, Puzzles] = field(default_factory=dict)
    training_fingerprints: dict[str, str] = field(default_factory=dict)
    task_sizes: dict[str, int] = field(default_factory=dict)

    def load_task(self, task_id: str) -> Task:
        """Return `task_id`, built again: keeping every task would copy the data many times."""
        return load_task(task_id, self.dataset, self.settings.limit)


def _make_few_shot_specs(settings: Settings) -> list[Spec]:
    """Return the rows of Table A3, for each language model whose spec does not set `shots`."""
    specs = []
    for spec in settings.solvers if settings.shots else ():
        if isinstance(spec, Spec) and "shots" not in spec.arguments:
            (config,) = resolve_solvers(spec)
            if config.declarations.role == "language-model":
                solver_class = config.plugin.load_class()
                arguments = spec.arguments | dict(solver_class.few_shot_arguments)
                counts = settings.shots if "shots" in get_fields(solver_class) else ()
                specs += [Spec(spec.name, arguments | {"shots": str(count)}) for count in counts]
    return specs


def _make_job(plan: Plan, config: SolverConfig, task_id: str, task: Task, seed: int) -> Job:
    dataset, source = select_dataset(task_id, plan.dataset), config.plugin.source
    declarations = config.declarations
    return Job(
        solver=config.label,
        task=task_id,
        seed=seed,
        name=config.plugin.name,
        parameters=config.parameters,
        reads=declarations.reads,
        role=declarations.role,
        columns={key: config.parameters.get(name) for key, name in declarations.columns.items()},
        code=compute_hash(config.code_hash, PROTOCOL_VERSION),
        revision=compute_hash(source.fingerprint, config.state_hash, PROTOCOL_VERSION),
        origin=config.origin,
        construction=config.construction,
        device=plan.settings.device,
        data=dataset.name,
        benchmark=dataset.benchmark,
        data_fingerprint=dataset.fingerprint,
        limit=plan.settings.limit,
        task_fingerprint=task.fingerprint,
        test_fingerprint=task.test.fingerprint,
        broken=bool(config.load_error),
        held_out_rules=task.held_out_rules,
        data_warnings=list(dataset.warnings),
    )


def make_plan(settings: Settings) -> Plan:
    """Return the jobs that `settings` request, or raise InputError."""
    task_ids = expand_task_ids(settings.tasks)
    check_job_count = partial(check_limit, "solvers x tasks x seeds", limit=MAX_JOB_COUNT)
    check_job_count(len(settings.solvers) * len(task_ids) * settings.seeds)
    configs = resolve_solvers(settings.solvers)
    if all(config.load_error for config in configs):
        raise PluginError(configs[0].load_error)
    specs = _make_few_shot_specs(settings)
    few_shot_count = sum(get_task(task_id)[1].is_few_shot for task_id in task_ids) if specs else 0
    check_job_count((len(configs) * len(task_ids) + len(specs) * few_shot_count) * settings.seeds)
    all_configs = resolve_solvers([*settings.solvers, *specs]) if specs else configs
    validate_device(settings.device, is_local=not settings.scheduler)
    plan = Plan(settings, resolve_dataset(settings.data), {c.label: c for c in all_configs})
    omitted = defaultdict(list)
    for task_id, is_exact in task_ids.items():
        try:
            task = plan.load_task(task_id)
        except TaskUnavailableError as error:
            if is_exact:
                raise
            omitted[str(error.__cause__)].append(task_id)
            continue
        plan.test_splits[task.test.fingerprint] = task.test
        plan.training_fingerprints[task_id] = task.training_fingerprint
        plan.task_sizes[task_id] = task.train.panels.size + task.test.panels.size
        for config in all_configs if get_task(task_id)[1].is_few_shot else configs:
            for seed in range(settings.seeds):
                plan.jobs.append(_make_job(plan, config, task_id, task, seed))
    if not plan.jobs:
        raise InputError(f"the data supports none of the requested tasks: {'; '.join(omitted)}")
    for reason, omitted_ids in omitted.items():
        log.warning("Omitted, because %s: %s", reason, ", ".join(omitted_ids))
    row_indices = {label: index for index, label in enumerate(plan.configs)}
    plan.jobs.sort(key=lambda job: row_indices[job.solver])
    return plan
