"""A queue tree, checked whole."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from allotter import limits
from allotter.commands import Budget, ConfigureQueue
from allotter.commands import Queue as QueueSpec
from allotter.commands.fields import Quantity
from allotter.times import parse_duration, to_seconds
from allotter_services.core.handlers.resolving.amounts import by_type, held, resolve_where
from allotter_services.core.model.configuration import IMPLICIT_QUEUES
from allotter_services.core.model.refusals import Rejected, invalid, unknown
from allotter_services.core.model.resources import ResourceTypes
from allotter_services.core.state.queues import Queue, read_queues
from allotter_services.core.state.quotas import absolute_guarantees

Specs = dict[str, QueueSpec | None]

_QUOTAS = ("guarantee", "limit", "user_limit")
_RELATIVE = re.compile(r"\s{0,20}(\d{1,12}(?:\.\d{0,20})?|\.\d{1,20})\s{0,20}([%w])\s{0,20}", re.A)
_MOST_PERCENT = Fraction(10_005, 10_000)  # thirds written to two places may add up to a little over 100


class _Faults:
    """The allocator stops at a tree's first fault. With `goes_on`, each is noted, and its part is passed over."""

    def __init__(self, *, goes_on: bool = False) -> None:
        self.found: dict[tuple[str, str], Rejected] = {}  # by the queue's path and the message
        self._goes_on = goes_on

    def add(self, path: str, fault: Rejected) -> None:
        if not self._goes_on:
            raise fault
        self.found.setdefault((path, str(fault)), fault)


_FIRST = _Faults()


def resolve_queues(specs: Specs, configured: dict[str, Any], types: ResourceTypes) -> dict[str, Any]:
    return _resolve_tree(specs, configured, types, _FIRST)


def faults_of_tree(specs: Specs, configured: dict[str, Any], types: ResourceTypes) -> list[tuple[str, Rejected]]:
    """Each with its queue's path, or "" for the top. The first is the one that `resolve_queues` raises."""
    faults = _Faults(goes_on=True)
    _resolve_tree(specs, configured, types, faults)
    return [(path, fault) for (path, _), fault in faults.found.items()]


def _resolve_tree(specs: Specs, configured: dict[str, Any], types: ResourceTypes, faults: _Faults) -> dict[str, Any]:
    if not (written := _resolve_level(specs, "", types, faults)):
        faults.add("", invalid("queues", "a pool needs at least one queue"))
    if configured != IMPLICIT_QUEUES and (missing := list(_left_out(specs, configured, ""))):
        names = ", ".join(missing[:10]) + (f" and {len(missing) - 10} more" if len(missing) > 10 else "")
        remedy = "to delete a queue give it as null, and to change one alone use queue.configure"
        faults.add("", Rejected("left_out", f"queues: the tree leaves out {names}; {remedy}", queue=missing[0]))
    return _checked(written, types, faults)


def change_queue(command: ConfigureQueue, configured: dict[str, Any], types: ResourceTypes) -> dict[str, Any]:
    """The whole tree, with that one queue made or changed."""
    *above, name = parts = command.name.split(".")
    if not all(0 < len(part) <= limits.NAME_LENGTH for part in parts):
        raise invalid("name", f"each part of a queue's path has 1 to {limits.NAME_LENGTH} characters")
    if len(above) >= limits.TREE_DEPTH:
        raise _too_deep()
    level = tree = dict(configured)
    for depth, part in enumerate(above):
        if part not in level:
            raise unknown("queue", ".".join(above[: depth + 1]), read_queues(configured, types))
        level[part] = level[part] | {"queues": dict(level[part].get("queues", {}))}
        level = level[part]["queues"]
    fields = dict(level.get(name, {}))
    children = {"queues": fields.pop("queues")} if "queues" in fields else {}
    for field, given in command.model_dump(exclude_unset=True, exclude={"name"}).items():
        if given and field in _QUOTAS:
            merged = fields.get(field, {}) | by_type(given, types, f"queue {command.name}: {field}")
            given = {kind: amount for kind, amount in merged.items() if amount is not None}
        fields[field] = given
    spec = QueueSpec.model_validate({field: value for field, value in fields.items() if value is not None})
    level[name] = _resolve_queue(spec, command.name, types, _FIRST) | children
    return _checked(tree, types, _FIRST)


def _left_out(specs: Specs, configured: dict[str, Any], above: str) -> Iterator[str]:
    for name, fields in configured.items():
        if name not in specs:
            yield above + name
        elif spec := specs[name]:
            yield from _left_out(spec.queues, fields.get("queues", {}), f"{above}{name}.")


def _too_deep() -> Rejected:
    return Rejected("too_large", f"queues may be nested {limits.TREE_DEPTH} deep at most")


def _checked(written: dict[str, Any], types: ResourceTypes, faults: _Faults) -> dict[str, Any]:
    queues = read_queues(written, types)
    if len(queues) > limits.QUEUES:
        faults.add("", Rejected("too_large", f"a pool may have {limits.QUEUES} queues at most"))
    for fault in _faults_of_siblings(None, [queue for queue in queues.values() if queue.parent is None], types):
        faults.add("", fault)
    for path, queue in queues.items():
        for fault in _faults_of_siblings(queue, queue.children, types):
            faults.add(path, fault)
    return written


def _resolve_level(specs: Specs, above: str, types: ResourceTypes, faults: _Faults) -> dict[str, Any]:
    if specs and above.count(".") >= limits.TREE_DEPTH:
        faults.add(above.removesuffix("."), _too_deep())
        return {}
    return {name: _resolve_queue(spec, above + name, types, faults) for name, spec in specs.items() if spec}


def _resolve_queue(spec: QueueSpec, path: str, types: ResourceTypes, faults: _Faults) -> dict[str, Any]:
    written: dict[str, Any] = {part: _resolve_quota(getattr(spec, part), path, part, types, faults) for part in _QUOTAS}
    written |= {"stopped": spec.stopped, "where": spec.where and resolve_where(spec.where)}
    written["budget"], written["order"] = spec.budget and _resolve_budget(spec.budget, path, types, faults), spec.order
    written["max_duration"] = spec.max_duration and to_seconds(parse_duration(spec.max_duration))
    written["queues"] = _resolve_level(spec.queues, f"{path}.", types, faults)
    priority = {} if spec.max_priority is None else {"max_priority": spec.max_priority}
    return {field: value for field, value in written.items() if value} | priority


def _resolve_budget(budget: Budget, path: str, types: ResourceTypes, faults: _Faults) -> dict[str, Any] | None:
    field = f"queue {path}: budget.hours"
    try:
        given = by_type(budget.hours, types, field)
        hours = {name: held(amount, types[name], f"{field}.{name}", round_up=False) for name, amount in given.items()}
    except Rejected as fault:
        faults.add(path, fault)
        return None
    return {"hours": types.write(hours), "per": budget.per}


def _resolve_quota(
    given: dict[str, Quantity], path: str, part: str, types: ResourceTypes, faults: _Faults
) -> dict[str, Quantity]:
    field, quota = f"queue {path}: {part}", {}
    try:
        given = by_type(given, types, field)
    except Rejected as fault:
        faults.add(path, fault)
    for spelling, amount in given.items():
        try:
            [name] = by_type({spelling: amount}, types, field)
            if part == "guarantee" or amount != "unlimited":
                quota[name] = _share(amount, name, part, types, field)
        except Rejected as fault:
            faults.add(path, fault)
    return quota


def _share(given: Quantity, name: str, part: str, types: ResourceTypes, field: str) -> Quantity:
    field = f"{field}.{name}"
    relative = _RELATIVE.fullmatch(given) if isinstance(given, str) else None
    if not relative:
        return types.number(name, held(given, types[name], field, round_up=False))
    if relative[2] == "w" and part != "guarantee":
        raise invalid(field, "only a guarantee can be a weight")
    if relative[2] == "%" and Fraction(relative[1]) > 100:
        raise invalid(field, f"{given} is more than 100%")
    return relative[1] + relative[2]


def _faults_of_siblings(parent: Queue | None, siblings: list[Queue], types: ResourceTypes) -> Iterator[Rejected]:
    whose = f"the children of queue {parent.path}" if parent else "the top queues"
    for name in types if siblings else ():
        shares = [share for queue in siblings if (share := queue.shares["guarantee"].get(name))]
        if (percent := sum(share.value for share in shares if share.kind == "percent")) > _MOST_PERCENT:
            yield Rejected("invalid", f"{whose} are guaranteed {float(percent * 100):g}% of {name}", resource=name)
        own = parent.shares["guarantee"].get(name) if parent else None
        if parent and own and own.kind == "absolute" and (total := absolute_guarantees(siblings, name)) > own.value:
            figures = f"{types.show(name, total)} {name}, more than its own {types.show(name, int(own.value))}"
            yield Rejected("invalid", f"{whose} are guaranteed {figures}", queue=parent.path, resource=name)
