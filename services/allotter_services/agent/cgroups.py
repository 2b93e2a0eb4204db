"""The limits that control groups, of version 1 or 2, put on this process."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path


def cpu_limits(proc: Path) -> Iterator[Fraction]:
    """In cores. `proc` is the process's folder in /proc."""
    for group in _groups(proc, "cpu"):
        words = _read(group / "cpu.max") or _read(group / "cpu.cfs_quota_us") + _read(group / "cpu.cfs_period_us")
        if len(words) == 2 and words[0].isdigit():  # no limit is "max" or -1
            yield Fraction(int(words[0]), int(words[1]))


def memory_limits(proc: Path) -> Iterator[int]:
    """In bytes."""
    for group in _groups(proc, "memory"):
        words = _read(group / "memory.max") + _read(group / "memory.limit_in_bytes")
        yield from (int(word) for word in words if word.isdigit())


def _groups(proc: Path, controller: str) -> Iterator[Path]:
    """The folders of the process's group and of those above it, whose limits bind it too."""
    paths = {}
    for line in _lines(proc / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in _lines(proc / "mountinfo"):
        mount, _, system = line.partition(" - ")
        kind, *_, options = system.split()
        if kind in paths and (kind == "cgroup2" or controller in options.split(",")):
            root, point = mount.split()[3:5]
            if paths[kind].is_relative_to(root):  # a container has only its own part of the tree mounted
                below = paths[kind].relative_to(root)
                yield from (Path(point, part) for part in (below, *below.parents))


def _read(path: Path) -> list[str]:
    return " ".join(_lines(path)).split()


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return path.read_text(errors="surrogateescape").splitlines()
    return []
