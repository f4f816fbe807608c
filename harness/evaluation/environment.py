"""The process state that a solver runs in: device, seeds, threads and library versions."""

import importlib.metadata
import pickle
import platform
import random
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from harness.core.limits import MAX_SEED
from harness.core.solver import Runtime
from harness.errors import InputError, make_choice_error
from harness.plugins.source_snapshot import SourceSnapshot
from harness.utils.paths import get_cache_directory

SINGLE_THREAD_ENV = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
_PACKAGES = ("numba", "numpy", "openai", "raven-harness", "scikit-learn", "torch", "transformers")


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of Python, the platform and the installed numerical libraries."""
    packages = (next(iter(importlib.metadata.distributions(name=n)), None) for n in _PACKAGES)
    versions = {package.name: package.version for package in packages if package}
    return {"python": platform.python_version(), "platform": platform.platform(), **versions}


def validate_device(device: str, is_local: bool = True) -> None:
    """Raise InputError if `device` is malformed or, if `is_local`, absent from this machine."""
    if not re.fullmatch(r"cpu|cuda(:\d+)?", str(device)):
        raise make_choice_error("device", device, ["cpu", "cuda", "cuda:N"])
    if device != "cpu" and is_local:
        import torch

        if int(device.partition(":")[2] or 0) >= (count := torch.cuda.device_count()):
            raise InputError(
                f"--device {device}: torch {torch.__version__} finds {count or 'no'} CUDA devices; "
                "use --device cpu"
            )


def make_runtime(
    seed: int = 0, device: str = "cpu", checkpoints: Path | None = None, is_local: bool = True
) -> Runtime:
    """Return the runtime for `seed`, `device` and `checkpoints`.

    If `is_local`, `device` must be present on this machine.
    """
    if not isinstance(seed, int | np.integer) or not 0 <= seed <= MAX_SEED:
        raise InputError(f"seed must be an integer from 0 to {MAX_SEED}, not {seed!r}")
    validate_device(device, is_local)
    return Runtime(int(seed), device, get_cache_directory(), checkpoints)


@lru_cache(2)  # before and after the import of the solver
def _find_thread_pools(module_count: int) -> ThreadpoolController:
    """The search takes longer than a small job, so only an import repeats it."""
    return ThreadpoolController()


def get_random_state() -> tuple[object, ...]:
    """Return a value that changes when the global generators of `random`, NumPy or torch do."""
    torch = sys.modules.get("torch")
    torch_state = torch.get_rng_state().numpy().tobytes() if torch else b""
    return random.getstate(), pickle.dumps(np.random.get_state()), torch_state


@contextmanager
def use_seed(seed: int, source: SourceSnapshot) -> Iterator[None]:
    """Seed `random`, NumPy and torch with `seed` for the code in `source`, on one thread.

    Floating-point sums depend on the thread count. The block's stdout goes to stderr. The caller's
    generators and thread counts are restored afterwards.
    """
    with ExitStack() as stack:
        if "torch" in source.imports:
            importlib.import_module("torch")  # imported later, inside `fit`, it would not be seeded
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            device_count = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
            stack.enter_context(torch.random.fork_rng(range(device_count)))
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.manual_seed(seed)
            torch.set_num_threads(1)
        stack.enter_context(_find_thread_pools(len(sys.modules)).limit(limits=1))
        with redirect_stdout(sys.stderr), source.activate():
            yield
