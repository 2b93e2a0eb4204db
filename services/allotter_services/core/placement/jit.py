"""How kernels are compiled, and where they are cached."""

from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import config, types

from allotter import limits
from allotter_services.core.placement.bundles import Bundle, bundle_type

F = TypeVar("F", bound=Callable[..., Any])


def _sources_digest() -> str:
    here = Path(__file__)
    sources = [*sorted(here.parent.glob("kernels/*.py")), here, here.with_name("bundles.py")]
    constants = f"{limits.PROVIDERS_PER_MEMBER} {limits.SEARCH_STEPS_PER_HOST}".encode()  # those that kernels import
    return blake2b(b"".join(source.read_bytes() for source in sources) + constants, digest_size=8).hexdigest()


# Numba notices a change only in a kernel's own file, and not in those of the kernels it calls.
_root = Path(config.CACHE_DIR or platformdirs.user_cache_path("allotter") / "kernels")
config.CACHE_DIR = str(_root / _sources_digest())

# Kernels allocate nothing, so they need no reference counts, which would cost more than their work.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_kernels: list[Any] = []


def kernel(function: F) -> F:
    """A function that Python calls. Its annotations are its signature, in which an array is a run of int64."""
    dispatcher = numba.njit(cache=True, **_OPTIONS)(function)
    _kernels.append(dispatcher)

    def first_call(*arguments: Any) -> Any:
        compiled = _compile(dispatcher)
        # With a cold cache all are compiled now, so that no later command waits for a rarer one.
        for other in _kernels if dispatcher.stats.cache_misses else ():
            _compile(other)
        call.__setstate__((compiled, (), None, None))  # later calls go straight there, with no Python in between
        return compiled(*arguments)

    call: Any = partial(first_call)
    return cast(F, call)


def _compile(dispatcher: Any) -> Any:
    return dispatcher.compile(
        tuple(_type_of(it.annotation) for it in signature(dispatcher.py_func).parameters.values())
    )


def step(function: F) -> F:
    """A function that only kernels call."""
    return _step(function, forceinline=False)


def inlined(function: F) -> F:
    """A step of a hot loop."""
    return _step(function, forceinline=True)


def _step(function: F, forceinline: bool) -> F:
    dispatcher = numba.njit(no_cpython_wrapper=True, forceinline=forceinline, **_OPTIONS)(function)
    resolve = dispatcher.get_call_template
    # Otherwise it is compiled once more for each constant that it is called with.
    dispatcher.get_call_template = lambda arguments, named: resolve(tuple(map(types.unliteral, arguments)), named)
    return cast(F, dispatcher)


def _type_of(annotation: Any) -> Any:
    if isinstance(annotation, type) and issubclass(annotation, Bundle):
        return bundle_type(annotation)
    return {int: types.int64, bool: types.boolean}.get(annotation, types.int64[::1])
