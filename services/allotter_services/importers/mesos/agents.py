"""An agent as a host: its totals, its reservations and the work that runs on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction

from allotter.commands import Adopt, CreateReservation, Drain, UpdateInventory
from allotter_services.importers.conversion import Conversion, Data, canonical
from allotter_services.importers.mesos.values import Reservation, Resource, Value, remainder, total, written
from allotter_services.importers.sources import BadSource

Stack = tuple[Reservation, ...]


@dataclass
class Agent:
    name: str
    place: object
    resources: list[Resource] = field(default_factory=list)
    attributes: list[tuple[str, str]] = field(default_factory=list)
    used: list[Resource] = field(default_factory=list)
    active: bool = True


def convert_agent(agent: Agent, conversion: Conversion) -> None:
    resources, used = _kept(agent, agent.resources, conversion), _kept(agent, agent.used, conversion)
    reserved = _by_reservation(resources)
    static = [{"role": stack[0].role, "resources": amounts} for stack, amounts in reserved if not stack[-1].dynamic]
    conversion.add(
        agent.place,
        UpdateInventory,
        name=agent.name,
        resources=_amounts(resources),
        labels=_labels(agent, conversion),
        reservations=static,
    )
    _create_reservations(agent, [(stack, amounts) for stack, amounts in reserved if stack[-1].dynamic], conversion)
    _adopt(agent, resources, used, conversion)
    if not agent.active:
        conversion.add(agent.place, Drain, name=agent.name)


def _kept(agent: Agent, resources: list[Resource], conversion: Conversion) -> list[Resource]:
    kept = []
    for resource in resources:
        if resource.revocable:
            conversion.warn(agent.name, f"revocable {resource.name} has no equivalent, and is left out")
            continue
        if resource.special_disk:
            conversion.warn(agent.name, "persistent volumes and disk sources have no equivalent, and count as disk")
        kind = {} if resource.kind == "scalar" else {"kind": resource.kind}
        name = conversion.declare(resource.place, resource.name, **kind)
        if name == "gpu" and isinstance(resource.value, Fraction) and resource.value % 1:
            raise BadSource(resource.place, f"{resource.name} is {written(resource.value)}, not a whole number")
        if resource.value:
            kept.append(resource)
    return kept


def _totals(resources: Iterable[Resource]) -> dict[str, Value]:
    by_type: dict[str, list[Value]] = defaultdict(list)
    for resource in resources:
        by_type[canonical(resource.name)].append(resource.value)
    return {name: total(values) for name, values in by_type.items()}


def _amounts(resources: Iterable[Resource]) -> Data:
    return {name: written(value) for name, value in _totals(resources).items()}


def _by_reservation(resources: list[Resource]) -> list[tuple[Stack, Data]]:
    """What each level of each stack holds, refinements included: static levels first, then the wider first."""
    levels: dict[Stack, list[Resource]] = defaultdict(list)
    for resource in resources:
        for depth in range(len(resource.stack)):
            levels[resource.stack[: depth + 1]].append(resource)
    ordered = sorted(levels, key=lambda stack: (stack[-1].dynamic, stack[-1].role.count("/")))
    return [(stack, _amounts(levels[stack])) for stack in ordered]


def _labels(agent: Agent, conversion: Conversion) -> dict[str, str]:
    labels = dict(agent.attributes)
    for name, value in agent.attributes:
        if labels[name] != value:
            conversion.warn(agent.name, f"the attribute {name}:{value} is left out, because a label has one value")
    return labels


def _create_reservations(agent: Agent, dynamic: list[tuple[Stack, Data]], conversion: Conversion) -> None:
    made: Counter[str] = Counter()
    for stack, amounts in dynamic:
        role = stack[-1].role
        made[role] += 1
        conversion.add(
            agent.place,
            CreateReservation,
            name=f"{agent.name}:{role}:{made[role]}",
            host=agent.name,
            role=role,
            from_role=stack[-2].role if len(stack) > 1 else None,
            principal=stack[-1].principal,
            resources=amounts,
        )


def _gpus_by_role(resources: list[Resource]) -> dict[str | None, list[int]]:
    """Mesos only counts GPUs. This numbers them as allotter reserves them: each time, the lowest that are free."""
    owned: dict[str | None, list[int]] = defaultdict(list, {None: list(range(_amounts(resources).get("gpu", 0)))})
    for stack, amounts in _by_reservation(resources):
        wider, count = owned[stack[-2].role if len(stack) > 1 else None], amounts.get("gpu", 0)
        owned[stack[-1].role] = sorted(owned[stack[-1].role] + wider[:count])
        del wider[:count]
    return owned


def _adopt(agent: Agent, resources: list[Resource], used: list[Resource], conversion: Conversion) -> None:
    """A reply lists no tasks, so what is used of each role's reservations becomes one allocation."""
    gpus = _gpus_by_role(resources)
    for role in dict.fromkeys(resource.owner for resource in used):
        held, taken = (_totals(one for one in some if one.owner == role) for some in (resources, used))
        for name in [name for name in taken if name not in held or remainder(taken[name], held[name])]:
            conversion.warn(agent.name, f"uses more {name} than it has for the role {role or '*'}; none is adopted")
            del taken[name]
        amounts: Data = {name: written(value) for name, value in taken.items()}
        devices = gpus[role][: amounts.pop("gpu", 0)]
        claims = [{"provider": agent.name, "resources": amounts}] if amounts else []
        claims += [{"provider": f"{agent.name}/gpu{index}", "resources": {"gpu": 1}} for index in devices]
        if claims:
            name = f"{agent.name}:used:{role}" if role else f"{agent.name}:used"
            conversion.add(agent.place, Adopt, name=name, role=role, members=[{"host": agent.name, "claims": claims}])
