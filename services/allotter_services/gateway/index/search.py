"""Finding names by any part of them, in any case."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple


class Match(NamedTuple):
    rank: int  # 0: as typed; 1: in another case; 2: starts so; 3: has it elsewhere
    name: str


def best_matches(text: str, names: Iterable[str], limit: int) -> tuple[list[Match], int]:
    """The best few, and how many there are."""
    part = text.casefold()
    found = [name for name in names if part in name.casefold()]
    starting = [name for name in found if name.casefold().startswith(part)]
    # A name that is the text in some case is among the shortest that start with it.
    shortest = heapq.nsmallest(limit, starting, key=len)
    others = heapq.nsmallest(limit, found) if len(starting) < limit else []
    matches = {_match(text, part, name) for name in (*shortest, *heapq.nsmallest(limit, starting), *others)}
    return sorted(matches)[:limit], len(found)


def _match(text: str, part: str, name: str) -> Match:
    folded = name.casefold()
    return Match(0 if name == text else 1 if folded == part else 2 if folded.startswith(part) else 3, name)
