"""Who is on each host, and which of them a request may move out of its way.

This repeats `scheduler.rights` as a filter: it may allow too much, and Python has the last word.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Final

import numpy as np

from allotter_services.core.placement.bundles import Bundle, table
from allotter_services.core.placement.jit import inlined
from allotter_services.core.placement.kernels.layout import NEED, NONE, UNLIMITED, Array, Record, row_of

# An occupant is a run of words: these fields, its charge in each quota type, and then an entry for each lot that
# it takes of the host. `WAITER` is an earmark's request, or the one that lent a guest its room. `BOOKING` may be 0.
# Work stands in order of its serial, and earmarks, whose serial is UNLIMITED, after it.
LENGTH: Final = 0
KIND: Final = 1
QUEUE_ROW: Final = 2
PRIORITY: Final = 3
PREEMPTIBLE: Final = 4
LEAVES_AT: Final = 5
SIZE: Final = 6
SERIAL: Final = 7
WAITER: Final = 8
BOOKING: Final = 9
CHARGES: Final = 10
CELL, TYPE, AMOUNT, LOT_SIZE = range(4)
ENTRY: Final = 4
ANY = -2  # as a waiter: any one might be meant
UNKNOWN = -1  # as the types that are lacked: any might be
NEEDS = 4  # bounds look at no more of a demand's needs


class Kind(IntEnum):
    GONE = 0  # in a trial
    RUNNING = 1
    VICTIM = 2  # running, and already being evicted
    HOLD = 3
    NOMINATION = 4


# What it costs to move an occupant, cheapest first. The last three have shares and a priority in their lower bits.
FREE, LENT, YIELDED_HOLD, LENT_TO_GUEST, LEAVING, YIELDED_NOMINATION = range(6)
GUEST, BORROWED, OWN = 1 << 60, 2 << 60, 3 << 60
NEVER = UNLIMITED
FOREVER = 2**62  # as a time
JUST_STARTED = 2**56  # added to a size, so that others of the tier go first
DEVICE_SHIFT, MOST_DEVICES = 30, 2**25  # a size has thousandths of devices in its upper bits
SHARE_BITS = 41
_RANK_BITS = 14


class Reach(IntEnum):
    """How far a request may go. With `WAIT` it only asks when work will have ended, and a tier is a time."""

    BORROW = 0
    YIELD = 1
    EVICT = 2
    WAIT = 3


# `lowest` is the priority of a leaf's lowest preemptible work. `lend_until` and `lends_all` describe its hold.
# `woken` and `relieved` are the number of the pass that they apply to. Queues are served by `order`, lowest first.
# `highest` is the priority of its highest waiting request, and `wanted` has a bit for each type that all of them need.
QUEUE = row_of(
    "parent depth share order lowest lend_until lends_all holds nominations first_family highest wanted "
    "relieved woken from_priority from_id"
)
# For one queue and quota type. `slack` is its guarantee less its use, `taken` what a trial has evicted,
# `headroom` its limit less its use, and `freed` how much that has just grown.
QUOTA = row_of("slack taken headroom freed")
NO_GUARANTEE = -UNLIMITED
# Bit n of `owed` is for the queue at depth n of the request's path. Work that ends by `horizon` costs nothing.
QUERY = row_of("queue priority waiter preemptible ends_at reach owed horizon fresh_from most booking likeness search")
CANDIDATE = row_of("at position tier size serial lender state top chosen")
SPAN = row_of("at end space version earmarks")
# See `digests`. A host `is_plain` if it has no earmark, victim or guest, and few sets of peers.
DIGEST = row_of("version is_plain peers first_end first_size last_serial")
# A host's preemptible work of one queue and priority: the smallest and latest of it, and the devices of all.
PEERS = np.dtype(
    [("size", "i8"), ("serial", "i8"), ("priority", "i4"), ("devices", "i4"), ("queue", "i4"), ("in_all_types", "i4")]
)
MOST_PEERS = 16
LENDER = row_of("search tier is_within")


@dataclass(frozen=True, eq=False)
class Contest(Bundle):
    """The occupants and the queues, and the working memory for one request's look at one host."""

    spans: Array = table(SPAN)  # by host
    words: Array = table(np.int64)
    digests: Array = table(DIGEST)  # by host
    peers: Array = table(PEERS, 2)  # by host
    tiers: Array = table(np.int64)  # of one host's peers
    counts_devices: Array = table(np.bool_)  # by type
    last_ends: Array = table(np.int64, 2)  # by host and type
    lenders: Array = table(LENDER)  # by leaf, what its work costs the present search
    queues: Array = table(QUEUE)
    quotas: Array = table(QUOTA, 2)
    quota_types: Array = table(np.int64)
    quota_bits: Array = table(np.int64)  # by type: the quota types that a lack of it is a lack of
    query: Array = table(QUERY)  # one row
    spent_types: Array = table(np.int64)  # by depth: the quota types in which the request would pass its guarantee
    needs: Array = table(NEED)
    lacks: Array = table(np.int64)  # by need
    candidates: Array = table(CANDIDATE)
    amounts: Array = table(np.int64, 2)  # by a candidate's position on the host, and need


@inlined
def tier_of(contest: Contest, query: Record, at: int, lacked: int) -> tuple[int, int]:
    """What moving an occupant costs, and the queue whose borrowing that takes back, if any."""
    words = contest.words
    kind, waiter = words[at + KIND], words[at + WAITER]
    is_for_it = waiter != NONE and query.waiter != NONE and (waiter == query.waiter or ANY in (waiter, query.waiter))
    if kind == Kind.GONE:
        return NEVER, NONE
    if kind >= Kind.HOLD and is_for_it:
        return LENT, NONE
    if query.reach == Reach.WAIT:
        return NEVER if kind >= Kind.HOLD else LENT if is_for_it else words[at + LEAVES_AT], NONE
    if kind == Kind.HOLD:
        queue = contest.queues[words[at + QUEUE_ROW]]
        if query.ends_at <= queue.lend_until:
            return LENT, NONE
        if query.reach >= Reach.YIELD and _right_to(contest, query, at, lacked)[0] != NEVER:
            return YIELDED_HOLD, NONE
        if not queue.lends_all:
            return NEVER, NONE
        return LENT_TO_GUEST if query.preemptible else YIELDED_HOLD if query.owed else NEVER, NONE
    if query.reach < Reach.EVICT:
        return NEVER, NONE
    if kind != Kind.NOMINATION and words[at + LEAVES_AT] <= query.horizon:
        return LEAVING, NONE
    if is_for_it:
        return LEAVING if kind == Kind.VICTIM else GUEST, NONE
    tier, lender = _right_to(contest, query, at, lacked)
    if tier == NEVER or kind == Kind.RUNNING:
        return tier, lender
    return LEAVING if kind == Kind.VICTIM else YIELDED_NOMINATION, NONE


@inlined
def _right_to(contest: Contest, query: Record, at: int, lacked: int) -> tuple[int, int]:
    words, queues = contest.words, contest.queues
    leaf, priority = words[at + QUEUE_ROW], words[at + PRIORITY]
    if query.booking and not words[at + BOOKING]:
        return GUEST | priority + 2**31 if words[at + PREEMPTIBLE] or words[at + KIND] >= Kind.HOLD else NEVER, NONE
    if words[at + BOOKING] != query.booking:
        return NEVER, NONE
    if leaf == query.queue:
        return OWN | priority + 2**31 if priority < query.priority and words[at + PREEMPTIBLE] else NEVER, NONE
    if not (query.owed and words[at + PREEMPTIBLE]):
        return NEVER, NONE
    own, lender = parting(queues, query.queue, leaf)
    depth = queues[own].depth
    if not (query.owed >> depth) & 1 or (lacked != UNKNOWN and lacked & contest.spent_types[depth]):
        return NEVER, NONE
    kind = words[at + KIND]
    if kind != Kind.VICTIM and not is_borrowed(contest, lender, at, lacked, kind == Kind.HOLD):
        return NEVER, NONE
    return borrowed_tier(queues[lender].share, queues[leaf].share, priority), lender


@inlined
def borrowed_tier(lender_share: int, leaf_share: int, priority: int) -> int:
    most, shift = 2**_RANK_BITS - 1, SHARE_BITS - _RANK_BITS
    ranks = (most - (lender_share >> shift)) << _RANK_BITS | (most - (leaf_share >> shift))
    return int(BORROWED | ranks << 32 | priority + 2**31)


@inlined
def parting(queues: Array, one: int, other: int) -> tuple[int, int]:
    """The two siblings at which the paths to two leaves part."""
    while queues[one].parent != queues[other].parent:
        if queues[one].depth >= queues[other].depth:
            one = queues[one].parent
        else:
            other = queues[other].parent
    return one, other


@inlined
def is_borrowed(contest: Contest, lender: int, at: int, lacked: int, is_uncounted: bool) -> bool:
    """Whether the lender is past its guarantee in a type that is lacked, or in all that the occupant is charged."""
    in_all = True
    for kind in range(len(contest.quota_types)):
        quota, charge = contest.quotas[lender, kind], contest.words[at + CHARGES + kind]
        if charge and quota.slack != NO_GUARANTEE:
            if quota.slack + quota.taken >= (charge if is_uncounted else 0):
                in_all = False
            elif (lacked >> min(kind, 62)) & 1:
                return True
    return in_all
