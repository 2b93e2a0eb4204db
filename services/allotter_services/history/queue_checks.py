"""All that is wrong with a tree of queues, where the allocator names only the first fault."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from allotter import limits
from allotter.commands import ConfigurePool, InvalidCommand, parse_command
from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter_services.core.handlers.resolving.queues import faults_of_tree
from allotter_services.core.model.resources import ResourceTypes
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue
from allotter_services.core.state.quotas import absolute_guarantees

Remark = tuple[str, str, str]  # a queue's path or "", a code and a message

_QUOTAS = ("guarantee", "limit", "user_limit")
_MOST_ERRORS = 1000


def errors_of_tree(command: Envelope, rejection: Decision, ledger: Ledger) -> list[Remark]:
    """Those of a rejected `pool.configure`, or none if its tree is not at fault."""
    data = command.data
    if command.type != ConfigurePool.TYPE or not isinstance(data, dict) or not isinstance(data.get("queues"), dict):
        return []
    errors: list[Remark] = []
    tree = _well_formed(data["queues"], [], errors)
    is_well_formed = not errors
    with suppress(InvalidCommand):  # without its types, the tree's amounts cannot be judged
        parsed = _parse({"queues": tree, "resource_types": data.get("resource_types", {})})
        declared = {name: it and it.model_dump(exclude_defaults=True) for name, it in parsed.resource_types.items()}
        types = ResourceTypes(ledger.configuration.changed({"resource_types": declared}).resource_types)
        faults = faults_of_tree(parsed.queues or {}, ledger.configuration.queues, types)
        errors += [(path, fault.reason.code, str(fault)) for path, fault in faults]
    if errors and (fault := _fault_in({part: it for part, it in data.items() if part != "queues"})):
        errors.append(("", "invalid", fault))
    elif errors and is_well_formed:
        reason = rejection["data"]["reason"]
        if reason["message"] not in (message for *_, message in errors):
            errors.append(("", reason["code"], reason["message"]))
    return errors


def unkeepable_guarantees(ledger: Ledger) -> Iterator[Remark]:
    """Those that the allocator accepts and then cuts down. Capacity is known only if the files have hosts."""
    queues = ledger.queues.values()
    top = [queue for queue in queues if queue.parent is None]
    show = ledger.types.show
    for name in ledger.types if ledger.hosts else ():
        if (total := absolute_guarantees(top, name)) > (capacity := ledger.capacity.get(name, 0)):
            first = next(queue for queue in queues if name in queue.shares["guarantee"])
            figures = f"{show(name, total)} {name}, and the hosts have {show(name, capacity)}"
            yield first.path, "above_capacity", f"the queues are guaranteed {figures}, so each gets less"
    absolute_beneath = cache(lambda parent, name: absolute_guarantees(parent.children if parent else top, name))
    for queue in queues:
        for name in queue.shares["guarantee"]:
            if message := _above_limit(ledger, queue, name, absolute_beneath(queue.parent, name)):
                yield queue.path, "above_limit", message


def _above_limit(ledger: Ledger, queue: Queue, name: str, taken_first: int) -> str | None:
    """`taken_first` is the sum of its siblings' absolute guarantees."""
    share, show = queue.shares["guarantee"][name], ledger.types.show
    own = queue.shares["limit"].get(name)
    if share.kind == "percent" and not ledger.hosts:
        is_comparable = own and own.kind == "percent" and not (queue.parent or taken_first)
        if own and is_comparable and share.value > own.value:
            percents = f"{float(share.value * 100):g}% of {name}, above its limit of {float(own.value * 100):g}%"
            return f"queue {queue.path} is guaranteed {percents}"
        return None
    if share.kind == "weight":  # which asks for no amount
        return None
    promised = int(share.value)
    if share.kind == "percent":
        whole = (queue.parent.guarantee if queue.parent else ledger.capacity).get(name, 0)
        promised = int(share.value * (whole - taken_first))
    for above in reversed(queue.lineage):
        limit = above.shares["limit"].get(name)
        if limit and (limit.kind == "absolute" or ledger.hosts) and promised > above.limit[name]:
            whose = "its limit" if above is queue else f"queue {above.path}'s limit"
            figures = f"{show(name, promised)} {name}, above {whose} of {show(name, above.limit[name])}"
            return f"queue {queue.path} is guaranteed {figures}"
    return None


def _well_formed(level: dict[str, Any], above: list[str], errors: list[Remark]) -> dict[str, Any]:
    """The queues less each name, field and amount that the schema refuses, for which `errors` gains a remark."""

    def passes(name: str, spec: object) -> bool:
        if len(errors) >= _MOST_ERRORS:
            return False
        if fault := _fault_in({"queues": {name: spec}}):
            path = ".".join([*above, name])
            cause = fault.removeprefix(f"queues.{name}").lstrip(".: ")
            errors.append((path, "invalid", f"queue {path:.300}: {cause}"))
        return not fault

    def sound_part(name: str, field: str, value: Any) -> Any:
        if field == "queues" and isinstance(value, dict):
            return _well_formed(value, [*above, name], errors) if len(above) < limits.TREE_DEPTH else {}
        if field in _QUOTAS and isinstance(value, dict) and len(value) <= limits.RESOURCE_TYPES:
            return {kind: amount for kind, amount in value.items() if passes(name, {field: {kind: amount}})}
        return value if passes(name, {field: value}) else None

    if len(level) > limits.QUEUES:
        errors.append((".".join(above), "too_large", f"a pool may have {limits.QUEUES} queues at most"))
        return {}
    tree: dict[str, Any] = {}
    for name, spec in level.items():
        if not isinstance(spec, dict):
            if passes(name, None):
                tree[name] = None if passes(name, spec) else {}
        elif passes(name, {}):
            parts = {field: sound_part(name, field, value) for field, value in spec.items()}
            tree[name] = {field: value for field, value in parts.items() if value is not None}
    return tree


def _parse(data: dict[str, Any]) -> ConfigurePool:
    command = parse_command(ConfigurePool.TYPE, data)
    assert isinstance(command, ConfigurePool)
    return command


def _fault_in(data: dict[str, Any]) -> str | None:
    try:
        _parse(data)
    except InvalidCommand as error:
        return str(error)
    return None
