"""The arrays that kernels work on. A field ending in `_at` is where a run of rows or words starts."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from allotter_services.core.placement.bundles import Bundle, table

Array: TypeAlias = NDArray[Any]
Record = Any  # one row of a structured array

NONE: Final = -1
UNLIMITED: Final = 2**63 - 1


def row_of(fields: str) -> np.dtype[Any]:
    return np.dtype([(field, np.int64) for field in fields.split()], align=True)


def word_in(row: np.dtype[Any], field: str) -> int:
    return (row.names or ()).index(field)


# `status` is ABSENT, UNHEALTHY or FITS; a `closed` host takes no work. `serves_at` is a shared provider's selector.
HOST = row_of("status closed providers_at providers cells_at name_at name_words serves_at reserved has_parts taints_at")
# `parent` counts from the host's first provider. `counter` is the type that counts this device, if it is one.
PROVIDER = row_of("parent stocks_at stocks tags_at tags healthy draining is_device counter children")
# `device` is the counting type of the device that this type describes. `cell` counts from the host's first.
STOCK = row_of("type device capacity least most step scale cell lots_at lots")
LOT = row_of("role size")  # role 0 is unreserved


@dataclass(frozen=True, eq=False)
class Tables(Bundle):
    """The inventory. Hosts of one make share their rows of `stocks` and `lots`."""

    hosts: Array = table(HOST)
    providers: Array = table(PROVIDER)
    stocks: Array = table(STOCK)
    lots: Array = table(LOT)
    words: Array = table(np.int64)  # names, tags and selectors
    shared: Array = table(np.int64)  # the host rows of shared providers, in order of name
    shared_types: Array = table(np.bool_)  # for each type, whether a shared provider has it


# `spare` is how much of a device a share could still take, in its counting type. `function` is 0 for none.
STANDING = row_of("busy blocked counter spare function")
# For one type on one host: the most that one provider has free, the sum free, idle devices, and the capacity.
SUMMARY = row_of("largest total whole capacity")
MARK = row_of("changed_at has_earmark")


@dataclass(frozen=True, eq=False)
class Levels(Bundle):
    """What is taken, in one view of the pool. The `bare` arrays leave out earmarks, for hosts that have any."""

    cells: Array = table(np.int64)
    bare_cells: Array = table(np.int64)
    standing: Array = table(STANDING)  # by provider
    summary: Array = table(SUMMARY, 2)  # by host and type
    bare_summary: Array = table(SUMMARY, 2)
    marks: Array = table(MARK)  # by host
    journal: Array = table(np.int64)  # a ring of the hosts that changed; its length is a power of 2


# What a member needs of one type; `share` is its largest ask of a shared device. `shift` scales a shortfall to a score.
NEED = row_of("type device largest total whole share shift")
ASK = row_of("type amount")
# One provider supplies a slot, `count` times over. `like_last` marks a slot that repeats the one before it.
SLOT = row_of("member group count whole device asks_at asks where_at function function_where_at like_last")
PLAN = row_of("where_at roles_at align_at isolate")


@dataclass(frozen=True, eq=False)
class Program(Bundle):
    """A demand, compiled. A list in `words` is its length and then its items."""

    plan: Array = table(PLAN)  # one row
    needs: Array = table(NEED)
    slots: Array = table(SLOT)
    asks: Array = table(ASK)
    words: Array = table(np.int64)


@dataclass(frozen=True, eq=False)
class Ranking(Bundle):
    """Every host's score for one demand, and a tournament over them whose winner is `tree[1]`."""

    scores: Array = table(np.int64)
    tree: Array = table(np.int32)
    tally: Array = table(np.int64)  # hosts by verdict
    seen: Array = table(np.int64)  # one value: how much of the journal the scores reflect, NONE, or one of these:


SOME_HOSTS: Final = -2  # only the hosts searched among are to be scored
SOME_SCORED: Final = -3


SUPPLIER = row_of("row host index levels_at align preference twin picks matched seen_by")
PICK = row_of("slot at provider matched")
LEVEL = row_of("left taken")
CHOICE = row_of("provider cost score")
TAKE = row_of("member group shared provider type amount")  # `shared` is a shared provider's host row, or NONE
RULED_OUT = row_of("verdict hosts")
EFFORT = row_of("left")
FOUND = row_of("takes verdict needed left steps verdicts")  # `takes` and `verdicts` count the rows written


@dataclass(frozen=True, eq=False)
class Scratch(Bundle):
    """The working memory of a search within one host, and its result."""

    suppliers: Array = table(SUPPLIER)  # the providers of the host and of those shared with it
    levels: Array = table(LEVEL)  # by stock of those providers
    choices: Array = table(CHOICE, 2)  # by slot: the providers that could supply it alone, best first
    choice_counts: Array = table(np.int64)
    eligible: Array = table(np.bool_, 2)  # by slot and provider
    picks: Array = table(PICK)
    frontier: Array = table(np.int64)
    charge: Array = table(np.int64)  # by type
    takes: Array = table(TAKE)
    ruled_out: Array = table(RULED_OUT)
    found: Array = table(FOUND)  # one row
    effort: Array = table(EFFORT)  # one row


class Verdict(IntEnum):
    """Why a host is ruled out. RESOURCE is followed by one verdict for each type, and GROUP by one for each group."""

    FITS = 0
    ABSENT = 1
    UNHEALTHY = 2
    WHERE = 3
    CLOSED = 4
    HELD = 5
    COMBINATION = 6
    SEARCH_LIMIT = 7
    HOST_CAP = 8
    BUDGET = 9
    TAINT = 10
    PROMISED = 11  # to a booking, or to maintenance
    GROUP = 16
    RESOURCE = 128
