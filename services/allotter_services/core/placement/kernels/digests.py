"""A digest of each host's work by queue and priority, so that bounding every host does not read every occupant."""

from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array, Record, Tables
from allotter_services.core.placement.kernels.occupants import (
    AMOUNT,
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
def has_digest(tables: Tables, contest: Contest, host: int) -> bool:
    """Whether its digest says enough for the present query."""
    query, digest = contest.query[0], contest.digests[host]
    if digest.version != contest.spans[host].version:
        _digest(contest, host)
    is_apart = query.booking or tables.hosts[host].has_parts
    return bool(digest.is_plain and digest.first_end > query.horizon and not is_apart)


@inlined
def devices_lacked(tables: Tables, summary: Array, host: int, needs: Array) -> int:
    """In thousandths, of the first need, if that counts devices."""
    if not len(needs) or needs[0].type != needs[0].device or tables.shared_types[needs[0].type]:
        return 0
    return int(min(max(0, needs[0].total - summary[host, needs[0].type].total), MOST_DEVICES))


@inlined
def devices_within_reach(contest: Contest, host: int) -> int:
    query, devices = contest.query[0], 0
    for it in contest.peers[host, : contest.digests[host].peers if query.reach == Reach.EVICT else 0]:
        devices += it.devices * (_least_tier(contest, query, it) != NEVER)
    return devices


@inlined
def bound_eviction(contest: Contest, lack: int, row: Record) -> None:
    """For a host that is short of something, and so many devices. Tier by tier, until those are enough."""
    query = contest.query[0]
    peers = contest.peers[row.host, : contest.digests[row.host].peers if query.reach == Reach.EVICT else 0]
    tiers, tier, reach = contest.tiers, NEVER, 0
    for at in range(len(peers)):
        tiers[at] = least = _least_tier(contest, query, peers[at])
        tier, reach = min(tier, least), reach + peers[at].devices * (least != NEVER)
    if tier == NEVER or reach < lack:
        return
    freed, size, youth = 0, UNLIMITED, 0
    for at in range(len(peers)):
        is_cheapest = tiers[at] == tier
        freed, youth = freed + peers[at].devices * is_cheapest, max(youth, peers[at].serial * is_cheapest)
        size = min(size, peers[at].size if is_cheapest else UNLIMITED)
    if freed < lack or size < lack << DEVICE_SHIFT:
        size, youth = lack << DEVICE_SHIFT, UNLIMITED
    while freed < lack:
        passed, tier = tier, NEVER
        for at in range(len(peers)):
            tier = min(tier, tiers[at] if tiers[at] > passed else NEVER)
        for at in range(len(peers)):
            freed += peers[at].devices * (tiers[at] == tier)
    row.tier, row.size, row.youth = tier, size, youth


@inlined
def bound_wait(tables: Tables, contest: Contest, summary: Array, needs: Array, row: Record) -> None:
    """Until the first of its work ends; or the last, for a request that needs all there is of a type."""
    digest, lack = contest.digests[row.host], devices_lacked(tables, summary, row.host, needs)
    row.tier, row.size, row.youth = digest.first_end, max(digest.first_size, lack << DEVICE_SHIFT), 0
    for need in needs[:NEEDS]:
        if need.total >= summary[row.host, need.type].capacity and not tables.shared_types[need.type]:
            row.tier = max(row.tier, contest.last_ends[row.host, need.type])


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
    digest.version, digest.is_plain, digest.peers = span.version, True, 0
    digest.first_end, digest.first_size, digest.last_serial = NEVER, 0, 0
    for kind in range(contest.last_ends.shape[1]):
        contest.last_ends[host, kind] = 0
    at = span.at
    while at < span.end and digest.is_plain:
        digest.is_plain = words[at + KIND] == Kind.RUNNING and words[at + WAITER] == NONE
        digest.last_serial, devices = words[at + SERIAL], 0
        if (words[at + LEAVES_AT], words[at + SIZE]) < (digest.first_end, digest.first_size):
            digest.first_end, digest.first_size = words[at + LEAVES_AT], words[at + SIZE]
        for entry in range(at + CHARGES + types, at + words[at + LENGTH], ENTRY):
            kind = words[entry + TYPE]
            contest.last_ends[host, kind] = max(contest.last_ends[host, kind], words[at + LEAVES_AT])
            devices += min(words[entry + AMOUNT], MOST_DEVICES) if contest.counts_devices[kind] else 0
        if words[at + PREEMPTIBLE] and not words[at + BOOKING]:
            _add_to_peers(contest, digest, contest.peers[host], at, devices)
        at += words[at + LENGTH]


@inlined
def _add_to_peers(contest: Contest, digest: Record, peers: Array, at: int, devices: int) -> None:
    words, place, in_all_types = contest.words, 0, True
    queue, priority, size = words[at + QUEUE_ROW], words[at + PRIORITY], words[at + SIZE]
    for kind in range(len(contest.quota_types)):
        in_all_types &= words[at + CHARGES + kind] > 0
    while place < digest.peers and (peers[place].queue != queue or peers[place].priority != priority):
        place += 1
    if place == len(peers):
        digest.is_plain = False
        return
    it = peers[place]
    if place == digest.peers:
        it.queue, it.priority, it.in_all_types, it.devices, it.size = queue, priority, True, 0, size
        digest.peers += 1
    it.in_all_types, it.devices = it.in_all_types and in_all_types, min(it.devices + devices, MOST_DEVICES)
    if size <= it.size:
        it.size, it.serial = size, words[at + SERIAL]
