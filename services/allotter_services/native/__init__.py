"""The busiest modules of the core, compiled to C by mypyc when the package is installed.

A build is named by a digest of its sources. So after an edit, as on a machine with no C compiler, the same modules
run as Python, and decide the same.
"""

import os
import sys
from functools import cache
from hashlib import blake2b
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path

_BY_PACKAGE = {
    "allocator": "deciding",
    "ledger": "allocations apply_allocations cache charges claims describe duplicates hosts ledger lots providers "
    "queues requests resources state timers workload",
    "matching": "columns matcher misses placer shapes shortlist views",
    "rules": "admission allocations engine lifecycle placing pool reasons requests",
    "rules.sharing": "backlog fairness openings reviews serving",
}
MODULES = [f"allotter_services.{package}.{name}" for package, names in _BY_PACKAGE.items() for name in names.split()]
LIBRARY = "allotter_core"  # has all their code; each module's own file only points into it
BUILDS = Path(__file__).with_name("builds")
SERVICES = Path(__file__).parents[1]
_SOURCES = "[a-z_]*.py"  # leaves out the lock files of editors


def prefer_compiled() -> None:
    if os.environ.get("ALLOTTER_INTERPRET") != "1":
        sys.meta_path.insert(0, _Finder())


def is_in_use() -> bool:
    spec = find_spec(MODULES[0])
    return spec is not None and str(spec.origin).endswith(EXTENSION_SUFFIXES[0])


def events_folder() -> Path:
    spec = find_spec("allotter")
    return Path(str(spec and spec.origin)).parent


def source_of(module: str) -> Path:
    return SERVICES.parent / f"{module.replace('.', '/')}.py"


@cache
def build_folder() -> Path:
    """Compiled code has the constants and signatures of what it imports built in, so those count as its sources."""
    sources = [*sorted(events_folder().glob(_SOURCES)), *map(source_of, MODULES)]
    for package in ("native", "ledger", "matching", "rules"):
        sources += sorted((SERVICES / package).rglob(_SOURCES))
    text = b"".join(source.read_bytes() for source in sources) + EXTENSION_SUFFIXES[0].encode()
    return BUILDS / blake2b(text, digest_size=8).hexdigest()


class _Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in MODULES and name != f"{LIBRARY}__mypyc":
            return None
        file = build_folder() / (name.replace(".", "/") + EXTENSION_SUFFIXES[0])
        return spec_from_file_location(name, file) if file.exists() else None
