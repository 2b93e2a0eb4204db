"""An array's indexes, written as Slurm writes them: `0-199%20`, `1,3,8-16:4`."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from allotter import AllotterError

MOST_TASKS = 1_000_000
# Each running task keeps files open in the runner, of which a process commonly may have 1,024.
DEFAULT_AT_ONCE = 200
_PART = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18})(?::([0-9]{1,18}))?)?")


class Array(NamedTuple):
    indexes: list[int]
    at_once: int


def parse_array(text: str) -> Array:
    parts, has_limit, limit = "".join(text.split()).partition("%")
    if has_limit and not (re.fullmatch(r"[0-9]{1,9}", limit) and int(limit)):
        raise AllotterError(f"--array: after % comes how many tasks may run at once, not {limit!r}")
    spans = list(map(_span, parts.split(",")))
    if (count := sum(map(len, spans))) > MOST_TASKS:
        raise AllotterError(f"--array: that is {count} tasks, and the limit is {MOST_TASKS}")
    return Array(sorted({index for span in spans for index in span}), int(limit) if limit else DEFAULT_AT_ONCE)


def format_indexes(indexes: Iterable[int]) -> str:
    runs = ([index for _, index in run] for _, run in groupby(enumerate(sorted(indexes)), lambda at: at[1] - at[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _span(part: str) -> range:
    if match := _PART.fullmatch(part):
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        if first <= last and step:
            return range(first, last + 1, step)
    raise AllotterError(f"--array: {part!r} is not an index, or a rising range such as 0-199 or 0-15:4")
