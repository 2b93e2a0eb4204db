"""A node as a host, and the pods on it as adopted work."""

from collections import Counter
from fractions import Fraction

from allotter.amounts import THOUSANDTHS, UNITS, round_held
from allotter.commands import Adopt, Drain, UpdateInventory
from allotter_services.importers.conversion import Conversion, Data, is_device, number
from allotter_services.importers.documents import Part
from allotter_services.importers.kubernetes.objects import Node, Pod

# These only mirror `unschedulable` and the Ready condition, which become a drain.
_STATE_TAINTS = ("node.kubernetes.io/unschedulable", "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")

Amounts = dict[str, Fraction]  # by allotter's type, in its unit


def convert_node(part: Part, node: Node, pods: list[tuple[Part, Pod]], conversion: Conversion) -> None:
    name = node.metadata.name
    capacity = _amounts(part, node.status.allocatable or node.status.capacity, conversion, round_up=False)
    host = {"name": name, "labels": dict(sorted(node.metadata.labels.items())), "traits": _taints(node, conversion)}
    used: Amounts = {}
    adoptions = [(place, _adoption(place, pod, capacity, used, conversion)) for place, pod in pods]

    # Adopted work must fit, but a host may shrink beneath it afterwards.
    short = {type_name: amount for type_name, amount in used.items() if amount > capacity.get(type_name, 0)}
    conversion.add(part, UpdateInventory, **host, resources=_written(capacity | short))
    for place, adoption in adoptions:
        if adoption:
            conversion.add(place, Adopt, **adoption)
    if short:
        conversion.note(name, f"its pods request more {' and '.join(short)} than is allocatable")
        conversion.add(part, UpdateInventory, **host, resources=_written(capacity))
    if not node.takes_new_work():
        conversion.add(part, Drain, name=name)


def _taints(node: Node, conversion: Conversion) -> list[str]:
    traits = []
    for taint in node.spec.taints:
        if taint.key not in _STATE_TAINTS or node.takes_new_work():
            traits.append(trait := f"taint:{taint.key}")
            conversion.warn(f"the taint {taint.key}", f"repels nothing unless requests put {trait} in where.without")
    return list(dict.fromkeys(traits))


def _adoption(place: Part, pod: Pod, capacity: Amounts, used: Amounts, conversion: Conversion) -> Data | None:
    """Adds the pod's claims to `used`. A pod does not say which devices it has, so it gets the next ones."""
    host = pod.spec.node_name
    if pod.spec.resource_claims:
        conversion.warn(pod.name, "resourceClaims have no equivalent, and are left out")
    slot = Counter(pods=THOUSANDTHS if "pods" in capacity else 0)
    amounts = _amounts(place, pod.requests() + slot, conversion, round_up=True)
    claims = []
    for type_name, amount in amounts.items():
        before = used.get(type_name, Fraction(0))
        if is_device(type_name):
            devices = range(int(before), int(min(before + amount, capacity.get(type_name, Fraction(0)))))
            if len(devices) < amount:
                conversion.warn(pod.name, f"requests {amount} {type_name}, and gets the {len(devices)} left on {host}")
            claims += [{"provider": f"{host}/{type_name}{index}", "resources": {type_name: 1}} for index in devices]
            used[type_name] = before + len(devices)
        else:
            used[type_name] = before + amount
    if on_host := {type_name: amount for type_name, amount in amounts.items() if not is_device(type_name)}:
        claims.insert(0, {"provider": host, "resources": _written(on_host)})
    if not claims:
        conversion.note(pod.name, "holds nothing, and is left out")
        return None
    return {"name": pod.name, "priority": pod.spec.priority or None, "members": [{"host": host, "claims": claims}]}


def _amounts(place: Part, thousandths: dict[str, int], conversion: Conversion, *, round_up: bool) -> Amounts:
    amounts = {}
    for resource, held in sorted(thousandths.items()):
        if not held:
            continue
        unit = {"unit": "Mi"} if resource.startswith("hugepages-") else {}
        name = conversion.declare(place, "disk" if resource == "ephemeral-storage" else resource, **unit)
        amounts[name] = Fraction(held, THOUSANDTHS)
        if own_unit := conversion.type_of(name).unit:
            amounts[name] = Fraction(round_held(amounts[name], UNITS[own_unit], round_up=round_up), UNITS[own_unit])
    return amounts


def _written(amounts: Amounts) -> Data:
    return {name: number(amount) for name, amount in amounts.items()}
