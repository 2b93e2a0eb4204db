"""A pool's configuration as its operators write it, and the difference between two."""

from collections.abc import Iterator
from typing import Any

from allotter.commands import ConfigurePool
from allotter.standard_types import standard_types
from allotter_services.applying.plans import Change, Data, Plan, differing, event

ENTRY_PARTS = {"resource_types": "resource type", "profiles": "profile", "functions": "function", "policy": "policy"}
_UNCONFIGURED: Data = {"default": {}}


def operators_part(configuration: Data) -> Data:
    """Less the standard types as they ship, and the record limit, which the allocator keeps."""
    shipped = {name: kind.model_dump(exclude_defaults=True) for name, kind in standard_types().items()}
    types = configuration["resource_types"]
    return configuration | {
        "resource_types": {name: types.get(name) for name in differing(shipped, types)},
        "policy": {name: value for name, value in configuration["policy"].items() if name != "record_bytes"},
    }


def with_deletions(tree: Any, configured: Data) -> Any:
    """A tree of queues, with null for each configured queue that it leaves out. It may be malformed."""
    if not isinstance(tree, dict):
        return tree
    whole = dict(tree)
    for name, fields in configured.items():
        spec = whole.setdefault(name, None)
        if isinstance(spec, dict) and "queues" in fields:
            whole[name] = spec | {"queues": with_deletions(spec.get("queues", {}), fields["queues"])}
    return whole


def by_path(tree: Data, above: str = "") -> dict[str, Data]:
    """Each queue's own fields, parents first."""
    queues = {}
    for name, fields in tree.items():
        queues[above + name] = {field: value for field, value in fields.items() if field != "queues"}
        queues |= by_path(fields.get("queues", {}), f"{above}{name}.")
    return queues


def plan_configuration(plan: Plan, present: Data, wanted: Data, queue_rows: list[Data]) -> list[Data]:
    """Adds the first stage. Returns the last, which deletes types once the hosts no longer have them."""
    change: Data = {}
    for part, kind in ENTRY_PARTS.items():
        for name in differing(present[part], wanted[part]):
            if (part, name) != ("policy", "record_bytes"):
                change.setdefault(part, {})[name] = wanted[part].get(name)
                before, after = (_entry(name, it[part].get(name)) for it in (present, wanted))
                plan.changes.append(Change(kind, name, before, after))
    if present["queues"] != wanted["queues"]:
        change["queues"] = with_deletions(wanted["queues"], present["queues"])
        before, after = by_path(present["queues"]), by_path(wanted["queues"])
        may_preempt = wanted["policy"].get("preempt", True)
        plan.changes += _queue_changes(before, after, queue_rows, may_preempt)
        plan.faults += _queues_in_use(after, queue_rows)
    types = change.get("resource_types", {})
    deleted = {name: types.pop(name) for name in list(types) if types[name] is None}
    if any(change.values()):
        plan.stages.append([event(ConfigurePool, change)])
    return [event(ConfigurePool, {"resource_types": deleted})] if deleted else []


def _entry(name: str, value: object) -> Data | None:
    return value if value is None or isinstance(value, dict) else {name: value}


def _queue_changes(before: Data, after: Data, rows: list[Data], may_preempt: bool) -> Iterator[Change]:
    running = sum(row["running"] for row in rows if row["parent"] is None)
    claimants = [
        row["name"]
        for row in rows
        if may_preempt and row["waiting"] and row["running"] < running and "guarantee" in after.get(row["name"], ())
    ]
    for path in differing(before, after):
        old, new = before.get(path), after.get(path)
        if new is None and before == _UNCONFIGURED:  # no one made it, and a first tree simply replaces it
            continue
        shifts_shares = (old or {}).get("guarantee") != (new or {}).get("guarantee")
        losses = (f"may evict work for what waits in {', '.join(claimants)}",) if shifts_shares and claimants else ()
        yield Change("queue", path, old, new, losses)


def _queues_in_use(after: Data, rows: list[Data]) -> Iterator[str]:
    parents_before, parents_after = {row["parent"] for row in rows}, {path.rpartition(".")[0] for path in after}
    for row in rows:
        path, is_busy = row["name"], row["running"] or row["waiting"]
        if is_busy and path not in parents_before and (path not in after or path in parents_after):
            work = f"{row['running']} live and {row['waiting']} waiting allocations"
            yield f"queue {path} has {work}, so it has to stay, as a leaf; stop it, and wait or release them"
