"""Every measure by name, in the order of a full run. Each module has `measure(run)`, which yields rows."""

from benchmarks.measures import (
    backlog,
    busy_day,
    cache,
    calendar,
    core,
    dashboard,
    end_to_end,
    gateway,
    groups,
    heartbeats,
    history,
    hosts,
    kubernetes,
    latency,
    loading,
    memory,
    packing,
    profile,
    projector,
    rack,
    recovery,
    shapes,
    usage,
)

WITHOUT_SERVERS = (packing, core, profile, hosts, loading, shapes, cache, groups, backlog, rack, calendar)
WITH_SERVERS = (
    end_to_end,
    busy_day,
    latency,
    gateway,
    dashboard,
    projector,
    usage,
    kubernetes,
    memory,
    recovery,
    heartbeats,
    history,
)

MEASURES = {module.__name__.rpartition(".")[2].replace("_", "-"): module for module in WITHOUT_SERVERS + WITH_SERVERS}
