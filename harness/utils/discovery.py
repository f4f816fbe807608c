"""Registries in which adding a module is all that adding an entry takes."""

import importlib
import pkgutil
from typing import Any


def collect_definitions(package: str, variable: str) -> list[Any]:
    """Return the value of `variable` in each module of `package` that defines it."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
    namespaces = (vars(importlib.import_module(module.name)) for module in modules)
    return [namespace[variable] for namespace in namespaces if variable in namespace]
