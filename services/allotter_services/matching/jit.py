"""How kernels are compiled, and where they are cached."""

from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

from allotter import limits

F = TypeVar("F", bound=Callable[..., Any])


def _sources_digest() -> str:
    sources = [*sorted(Path(__file__).parent.glob("kernels/*.py")), Path(limits.__file__)]
    return blake2b(b"".join(source.read_bytes() for source in sources), digest_size=8).hexdigest()


# Numba notices a change only in a kernel's own file, and not in those of the kernels it calls.
_root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("allotter") / "kernels")  # type: ignore[attr-defined]
numba.config.CACHE_DIR = str(_root / _sources_digest())  # type: ignore[attr-defined]

# Kernels allocate nothing, so they need no reference counts, which would cost more than their work.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """A function that Python calls."""
    return cast(F, numba.njit(cache=True, **_OPTIONS)(function))


def step(function: F) -> F:
    """A function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """A step so small that passing its arguments would cost more than its work."""
    return cast(F, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))
