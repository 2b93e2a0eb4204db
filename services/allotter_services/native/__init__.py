"""The busiest modules of the core, compiled to C by mypyc when the package is installed.

A build is named by a digest of its sources. So after an edit, as with a damaged build or no C compiler, the same
modules run as Python, and decide the same.
"""

import os
import sys
from functools import cache
from hashlib import blake2b
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path

_BY_PACKAGE = {
    "allocator": "deciding queue_counts",
    "codec": "engine fields reading rows sentences writing",
    "core": "engine",
    "core.handlers": "admission allocations deadlines repeats requests",
    "core.handlers.resolving": "amounts requests",
    "core.model": "allocations cache calendar claims configuration deferral providers requests resources vectors",
    "core.placement": "arena clearing columns contest departures effort fences gangs matcher misses occupants "
    "overlay peaks periods placer programs rankings shapes slots step_table takes timeline views waitlist",
    "core.scheduler": "agenda allowances backlog booked_work booker calendar_notices catalogue earmarks "
    "hold_reviews holds indexes lending lifecycle limits nominations planner plans reasons rebooking rights scheduler "
    "serving sparing standings trial turns upkeep victims wakeups",
    "core.state": "accounts apply apply_allocations changes charges duplicates fit hosts ledger lots queues "
    "recent_use recorder timers workload",
}
MODULES = [f"allotter_services.{package}.{name}" for package, names in _BY_PACKAGE.items() for name in names.split()]
LIBRARY = "allotter_core"  # has all their code; each module's own file only points into it
BUILDS = Path(__file__).with_name("builds")
CHECKSUM = "checksum"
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
    for package in ("native", "core", "codec"):
        sources += sorted((SERVICES / package).rglob(_SOURCES))
    text = b"".join(source.read_bytes() for source in sources) + EXTENSION_SUFFIXES[0].encode()
    return BUILDS / blake2b(text, digest_size=8).hexdigest()


def checksum(folder: Path) -> bytes:
    digest = blake2b(digest_size=16)
    for library in sorted(folder.rglob(f"*{EXTENSION_SUFFIXES[0]}")):
        digest.update(library.name.encode() + library.read_bytes())
    return digest.hexdigest().encode()


@cache
def is_built() -> bool:
    """Whether the build of these sources is there, and whole. Loading a damaged library could crash the process."""
    try:
        return (build_folder() / CHECKSUM).read_bytes() == checksum(build_folder())
    except OSError:
        return False


class _Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if (name not in MODULES and name != f"{LIBRARY}__mypyc") or not is_built():
            return None
        return spec_from_file_location(name, build_folder() / (name.replace(".", "/") + EXTENSION_SUFFIXES[0]))
