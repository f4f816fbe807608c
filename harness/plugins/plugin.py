"""A solver class that is not yet imported, and the reporting of errors in its code."""

import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from harness.core.solver import Solver
from harness.errors import InputError, Skip, make_choice_error
from harness.plugins.source_snapshot import SourceSnapshot
from harness.utils.paths import PACKAGE_DIRECTORY
from harness.utils.text import format_message, sanitize_text


class PluginError(InputError):
    """A solver's own code raised an exception outside a job."""


@dataclass(frozen=True)
class Plugin:
    """The solver `name`: the class `class_name` in `source`, or by default its only solver."""

    name: str
    source: SourceSnapshot
    class_name: str = ""

    def format_error(self, error: BaseException) -> str:
        """Return one line on `error`, with the last location in the plugin's own files."""
        text = format_message(error)
        if isinstance(error, InputError):
            return text
        file_names = {file.path.name for file in self.source.files.values()} - {"__init__.py"}
        frames = [*traceback.extract_tb(error.__traceback__)]
        locations = [
            f" ({path.name}:{frame.lineno})"
            for frame in frames + [error] * isinstance(error, SyntaxError)
            if (path := Path(frame.filename or "")).name in file_names
            if not path.is_relative_to(PACKAGE_DIRECTORY)
        ]
        return sanitize_text(f"{type(error).__name__}: {text}{''.join(locations[-1:])}")

    @contextmanager
    def wrap_errors(self) -> Iterator[None]:
        """Redirect the block's stdout to stderr, and raise its unexpected errors as PluginError."""
        try:
            with redirect_stdout(sys.stderr), self.source.activate():
                yield
        except BaseException as error:
            if isinstance(error, InputError | KeyboardInterrupt) and not isinstance(error, Skip):
                raise
            raise PluginError(f"{self.name}: {self.format_error(error)}") from error

    def load_class(self) -> type[Solver]:
        """Import the plugin, and return its solver class."""
        with self.wrap_errors():
            module = self.source.load_module()
        classes = {
            name: value
            for name, value in vars(module).items()
            if inspect.isclass(value) and issubclass(value, Solver) and value is not Solver
            if name == self.class_name or (value.__module__ == module.__name__ and name[0] != "_")
        }
        if self.class_name and self.class_name not in classes:
            raise make_choice_error(f"class in {self.name}", self.class_name, classes)
        names = [name for name, value in classes.items() if not inspect.isabstract(value)]
        if not names:
            raise PluginError(f"{self.name}: it has no subclass of harness.Solver with a score()")
        if not self.class_name and len(names) > 1:
            raise InputError(f"{self.name} has {', '.join(names)}: choose one as FILE.py:Class")
        return classes[self.class_name or names[0]]
