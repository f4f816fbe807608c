"""The upper bounds of the sizes that a user can give. docs/limits.md states them.

Each is far above real use. It turns a typing error into an immediate refusal, instead of a run that
does not end or that exhausts the memory.
"""

from harness.errors import InputError

# A run.
MAX_SEED_COUNT = 10_000
MAX_SEED = 2**32 - 1
MAX_WORKER_COUNT = 1024
MAX_SHOT_COUNT = 1000
MAX_TIMEOUT = 1_000_000  # seconds
MAX_SOLVER_COUNT = 10_000  # the rows of one sweep, and of a whole request
MAX_TASK_COUNT = 10_000
MAX_JOB_COUNT = 100_000  # solvers x tasks x seeds

# Specs, task ids and configs.
MAX_SPEC_LENGTH = 100_000  # characters
MAX_NESTING_DEPTH = 20
MAX_TASK_NUMBER_LENGTH = 100  # characters
MAX_CONFIG_SIZE = 2**18  # bytes

# Puzzles and images.
MAX_PUZZLE_COUNT = 10_000_000
MAX_DATASET_SIZE = 4 * 2**30  # bytes, uncompressed
MAX_COLUMN_COUNT = 100
MAX_VALUE_RANGE = 32_000  # levels are stored in 16 bits
MAX_CONFOUNDER_COUNT = 1000
MAX_ROW_PANEL_COUNT = 20_000_000  # count x columns, which sets the I-RAVEN-X generator's memory
MAX_JSON_LEVEL_COUNT = 1_000_000_000  # in one exported file
MAX_IMAGE_SIZE = 4096  # pixels per side
MAX_IMAGE_BYTES = 16 * 2**30  # of one call


def check_limit(subject: str, value: int, limit: int) -> None:
    """Raise InputError if `value`, the size that `subject` names, exceeds `limit`."""
    if value > limit:
        # Python refuses to format an integer of thousands of digits.
        text = f"{value:,}" if value < 10**30 else "10^30 or more"
        raise InputError(f"{subject} must be at most {limit:,}, not {text}")
