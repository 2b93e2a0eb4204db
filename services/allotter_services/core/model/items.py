"""Resources whose units have identities: ranges of numbers, and sets of names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from allotter import limits
from allotter.amounts import AmountError

_RANGE = re.compile(r"\s*(\d{1,15})\s*(?:-\s*(\d{1,15})\s*)?", re.A)


@dataclass(frozen=True, slots=True)
class Items:
    """Sorted ranges that neither touch nor overlap, or sorted names. An instance holds only one of the two."""

    ranges: tuple[tuple[int, int], ...] = ()
    names: tuple[str, ...] = ()

    @classmethod
    def read(cls, written: str | list[str]) -> Self:
        if isinstance(written, list):
            return cls(names=tuple(sorted(set(written))))
        inner = written.strip().removeprefix("[").removesuffix("]")
        return cls(_merged(_read_range(part) for part in inner.split(",") if inner.strip()))

    def write(self) -> str | list[str]:
        return list(self.names) or "[" + ",".join(f"{low}-{high}" for low, high in self.ranges) + "]"

    def __len__(self) -> int:
        return len(self.names) + sum(high - low + 1 for low, high in self.ranges)

    def __or__(self, other: "Items") -> "Items":
        return Items(_merged(self.ranges + other.ranges), tuple(sorted({*self.names, *other.names})))

    def __sub__(self, other: "Items") -> "Items":
        gone = set(other.names)
        return Items(_without(self.ranges, other.ranges), tuple(name for name in self.names if name not in gone))

    def __and__(self, other: "Items") -> "Items":
        return self - (self - other)

    def first(self, count: int) -> "Items":
        taken, left = [], count
        for low, high in self.ranges:
            if left > 0:
                taken.append((low, min(high, low + left - 1)))
                left -= high - low + 1
        return Items(tuple(taken), self.names[:count])


NO_ITEMS = Items()


def check_range_count(written: str) -> None:
    if written.count(",") >= limits.RANGES_PER_AMOUNT:
        raise AmountError(f"has more than {limits.RANGES_PER_AMOUNT} ranges")


def _read_range(text: str) -> tuple[int, int]:
    match = _RANGE.fullmatch(text)
    if not match or int(match[1]) > int(match[2] or match[1]):
        raise AmountError(f"{text.strip()!r:.60} is not a range such as 31000-32000")
    return int(match[1]), int(match[2] or match[1])


def _merged(ranges: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def _without(ranges: tuple[tuple[int, int], ...], holes: tuple[tuple[int, int], ...]) -> tuple[tuple[int, int], ...]:
    kept, at = [], 0
    for low, high in ranges:
        while at < len(holes) and holes[at][0] <= high:
            if holes[at][0] > low:
                kept.append((low, holes[at][0] - 1))
            low = max(low, holes[at][1] + 1)
            if holes[at][1] > high:
                break
            at += 1
        if low <= high:
            kept.append((low, high))
    return tuple(kept)
