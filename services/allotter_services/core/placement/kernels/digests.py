"""A digest of each host's occupants, so that bounding every host does not mean reading every occupant."""

from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array, Record
from allotter_services.core.placement.kernels.occupants import (
    BOOKING,
    CHARGES,
    DEVICE_SHIFT,
    ENTRY,
    KIND,
    LEAVES_AT,
    LENGTH,
    MOST_DEVICES,
    NEEDS,
    NEVER,
    NO_GUARANTEE,
    OWN,
    PREEMPTIBLE,
    PRIORITY,
    QUEUE_ROW,
    SERIAL,
    SIZE,
    TYPE,
    WAITER,
    Contest,
    Kind,
    Reach,
    borrowed_tier,
    parting,
)


@inlined
def bound_by_digest(contest: Contest, summary: Array, needs: Array, has_parts: bool, row: Record) -> bool:
    """Bound the cost of a host that is short of something. False if its occupants have to be read after all."""
    query, digest = contest.query[0], contest.digests[row.host]
    if digest.version != contest.spans[row.host].version:
        _digest(contest, row.host)
    if not digest.is_plain or query.booking or digest.first_end <= query.horizon:
        return False
    if query.reach == Reach.WAIT:
        row.tier, row.size, row.youth = digest.first_end, digest.first_size, 0
    for it in contest.cheapest[row.host, : digest.leaves if query.reach == Reach.EVICT else 0]:
        tier = _least_tier(contest, query, it)
        if tier != NEVER and (tier, it.size, row.youth) < (row.tier, row.size, it.serial):
            row.tier, row.size, row.youth = tier, it.size, it.serial
    for at in range(0 if has_parts else min(len(needs), NEEDS)):
        need, lack = needs[at], contest.lacks[at]
        if lack and query.reach == Reach.WAIT and need.total >= summary[row.host, need.type].capacity:
            row.tier = max(row.tier, contest.last_ends[row.host, need.type])  # it needs all there is
        least = min(lack, MOST_DEVICES) << DEVICE_SHIFT
        if need.type == need.device and least > row.size:
            row.size, row.youth = least, UNLIMITED
    return True


@inlined
def _least_tier(contest: Contest, query: Record, it: Record) -> int:
    if it.queue == query.queue:
        return int(OWN | it.priority + 2**31) if it.priority < query.priority else NEVER
    if not query.owed:
        return NEVER
    leaf = contest.lenders[it.queue]
    if leaf.search != query.search:
        _weigh_lender(contest, query, it.queue)
    return NEVER if leaf.tier == NEVER or (it.in_all_types and leaf.is_within) else int(leaf.tier | it.priority + 2**31)


@step
def _weigh_lender(contest: Contest, query: Record, queue: int) -> None:
    leaf, queues = contest.lenders[queue], contest.queues
    own, lender = parting(queues, query.queue, queue)
    tier = borrowed_tier(queues[lender].share, queues[queue].share, -(2**31))
    leaf.search, leaf.tier = query.search, tier if (query.owed >> queues[own].depth) & 1 else NEVER
    has_guarantee = is_past = False
    for quota in contest.quotas[lender]:
        has_guarantee |= quota.slack != NO_GUARANTEE
        is_past |= quota.slack != NO_GUARANTEE and quota.slack + quota.taken < 0
    leaf.is_within = has_guarantee and not is_past


@step
def _digest(contest: Contest, host: int) -> None:
    words, span, digest, types = contest.words, contest.spans[host], contest.digests[host], len(contest.quota_types)
    digest.version, digest.is_plain, digest.leaves = span.version, True, 0
    digest.first_end, digest.first_size, digest.last_serial = NEVER, 0, 0
    for kind in range(contest.last_ends.shape[1]):
        contest.last_ends[host, kind] = 0
    at = span.at
    while at < span.end and digest.is_plain:
        digest.is_plain = words[at + KIND] == Kind.RUNNING and words[at + WAITER] == NONE
        digest.last_serial = words[at + SERIAL]
        if (words[at + LEAVES_AT], words[at + SIZE]) < (digest.first_end, digest.first_size):
            digest.first_end, digest.first_size = words[at + LEAVES_AT], words[at + SIZE]
        for entry in range(at + CHARGES + types, at + words[at + LENGTH], ENTRY):
            kind = words[entry + TYPE]
            contest.last_ends[host, kind] = max(contest.last_ends[host, kind], words[at + LEAVES_AT])
        if words[at + PREEMPTIBLE] and not words[at + BOOKING]:
            _keep_if_cheapest(contest, digest, contest.cheapest[host], at)
        at += words[at + LENGTH]


@inlined
def _keep_if_cheapest(contest: Contest, digest: Record, cheapest: Array, at: int) -> None:
    words, place, in_all_types = contest.words, 0, True
    queue, priority, size, serial = words[at + QUEUE_ROW], words[at + PRIORITY], words[at + SIZE], words[at + SERIAL]
    for kind in range(len(contest.quota_types)):
        in_all_types &= words[at + CHARGES + kind] > 0
    while place < digest.leaves and (cheapest[place].queue, cheapest[place].in_all_types) != (queue, in_all_types):
        place += 1
    if place == len(cheapest):
        digest.is_plain = False
        return
    it = cheapest[place]
    if place == digest.leaves or (priority, size, it.serial) < (it.priority, it.size, serial):
        it.queue, it.in_all_types, it.priority, it.size, it.serial = queue, in_all_types, priority, size, serial
    digest.leaves = max(digest.leaves, place + 1)
