"""Run the named benchmarks, or all. Exits with status 1 if one misses its target."""

import importlib
import pkgutil
import sys

from threadpoolctl import threadpool_limits

import benchmarks
from benchmarks.timing import Measurement


def _format_row(measurement: Measurement) -> str:
    bounds = {"at most": measurement.maximum, "at least": measurement.minimum}
    target = " ".join(f"{relation} {bound:,g}" for relation, bound in bounds.items() if bound)
    status = ": MISSED" if measurement.misses_target else ""
    value = format(measurement.value, ",.0f" if measurement.value >= 100 else ".3g")
    return f"| {measurement.label} | {value} {measurement.unit} | {target}{status} |"


def main(names: list[str]) -> int:
    """Print a Markdown table of the benchmarks `names`, or of all, and return the exit status."""
    modules = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    available_names = [name.removeprefix("time_") for name in modules if name.startswith("time_")]
    if set(names) - set(available_names):
        sys.exit(f"choose from: {', '.join(available_names)}")
    has_missed_target = False
    print("| What | Measured | Target |\n|---|---|---|")
    for name in names or available_names:
        module = importlib.import_module(f"benchmarks.time_{name}")
        with threadpool_limits(1):
            for measurement in module.measure_speed():
                print(_format_row(measurement), flush=True)
                has_missed_target |= measurement.misses_target
    return int(has_missed_target)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
