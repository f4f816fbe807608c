"""numba's on-disk cache, also in a read-only installation."""

from collections.abc import Callable
from typing import Any

import numba

from harness.utils.paths import get_cache_directory


def make_cached_njit(**options: Any) -> Callable[[Any], Any]:
    """Return a decorator like `numba.njit(cache=True, **options)`.

    If none of numba's own directories is writable, it uses the harness's cache directory.
    """
    compile_function = numba.njit(cache=True, **options)

    def decorate_function(function: Any) -> Any:
        config: Any = numba.config
        try:
            return compile_function(function)
        except RuntimeError:  # "no locator available"
            previous, config.CACHE_DIR = config.CACHE_DIR, str(get_cache_directory() / "numba")
            try:
                return compile_function(function)
            finally:
                config.CACHE_DIR = previous

    return decorate_function
