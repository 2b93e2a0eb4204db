"""The stable codes of a decision's `reason`, each with its meaning."""

REASON_CODES = {
    # Why a request waits, or is denied
    "never_fits": "It would not fit even with every allocation ended, leaving aside limits, drains and silence.",
    "no_capacity": "No host has room for it now.",
    "unavailable": "The hosts that could take it are draining or silent.",
    "held": "The room it needs is held for another waiting request.",
    "queue_limit": "It would take `queue` past its limit of `resource`.",
    "user_limit": "It would take `user` past what each user of `queue` may have of `resource`.",
    "not_preemptible": "Not being preemptible, it would pass `queue`'s guarantee and what is guaranteed to no one.",
    "too_soon": "It would evict work that the same command granted, so its turn comes at the next tick.",
    "max_concurrent": "Each host with room already runs as many members of its profile as the profile allows.",
    "search_limit": "The search reached its bound on steps before it found a placement or ruled one out.",
    "preempting": "Room is kept for it, and the allocations there are under notice.",
    "max_wait": "It waited out its `max_wait`.",
    "backlog_full": "The pool has as many waiting requests as it allows.",
    # Why an allocation ends
    "preempted": "A request with a better claim needs its room.",
    "expired": "Its lease lapsed, or its duration ended.",
    "drained": "A provider that it uses is being drained.",
    "provider_lost": "`provider` was removed, is unhealthy, or does not hold the function that was asked for.",
    # Why a command is rejected
    "unreadable": "The record is not a CloudEvent in JSON.",
    "unknown_command": "The event's type is not a command.",
    "invalid": "A field is missing, unknown or has a bad value.",
    "too_large": "The command, or a decision on it, is past a stated limit.",
    "unknown_resource": "It names a resource type that is not declared.",
    "unknown_name": "It names a host, provider, queue, profile, reservation or allocation that does not exist.",
    "name_in_use": "The name belongs to a live allocation, a waiting request or a reservation.",
    "in_use": "It would change or remove a type, queue or reservation that is in use.",
    "left_out": "The tree of queues leaves out `queue`, which is configured; to delete it, give it as null.",
    "other_source": "The report would revoke work, comes from another source than the last, and lacks `replace`.",
    "queue_stopped": "`queue` takes no new work.",
    "priority_too_high": "The priority is above the `max_priority` of `queue`.",
    "does_not_fit": "The work to adopt, or the reservation, does not fit where it is asked for.",
    "internal_error": "Deciding it failed. The allocator's log has the details.",
    # Why a command is ignored
    "duplicate": "The command was already decided; `first_reply` is the id of that reply.",
    "stale_report": "The report's generation is lower than the last one's.",
    "nothing_to_do": "The command asks for what is already so.",
}
