"""The command line. It parses and prints; harness.api does the work."""

import gc
import io
import sys

from harness.cli.commands import app
from harness.errors import InputError


def main() -> None:
    """Run the command in sys.argv. Exit with status 2 on invalid input, or 1 on a failure."""
    gc.set_threshold(20_000)  # imports and plots allocate many objects, and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        # With line buffering, a closed pipe raises inside click, which handles it, not at exit.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        sys.exit(". ".join([f"error: {error}", *getattr(error, "__notes__", ())]))
