"""A node as a host, and the pods on it as adopted work."""

from collections import Counter
from fractions import Fraction
from math import floor

from allotter import limits
from allotter.amounts import THOUSANDTHS, to_number
from allotter.commands import Adopt, Drain, UpdateInventory
from allotter_services.importers.conversion import Conversion, Data, number
from allotter_services.importers.documents import Part
from allotter_services.importers.kubernetes.amounts import Amounts, converted, written
from allotter_services.importers.kubernetes.devices import Device, Devices, is_accelerator
from allotter_services.importers.kubernetes.names import MARK, REPELLING, fitted, taint_names
from allotter_services.importers.kubernetes.objects import Node, Pod

# These only mirror `unschedulable` and the Ready condition, which become a drain.
_STATE_TAINTS = ("node.kubernetes.io/unschedulable", "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


class Host:
    def __init__(self, part: Part, node: Node, listed: list[Device], conversion: Conversion) -> None:
        self._part, self._node, self._conversion = part, node, conversion
        self.devices = Devices(part, node, listed, conversion)
        self._capacity = self._plain(part, node.offered(), round_up=False)
        self._used: Amounts = {}

    def convert(self, pods: list[tuple[Part, Pod, str | None, list[Device]]]) -> None:
        """Each pod comes with its queue, and the devices that its claims name."""
        name, add = self._node.name, self._conversion.add
        labels = dict(sorted(self._node.metadata.labels.items()))
        host = {"name": name, "labels": labels, "taints": self._taints(), "children": self.devices.children()}
        adoptions = [(part, pod, queue, self._claims(part, pod, devices)) for part, pod, queue, devices in pods]

        # Adopted work must fit, but a host may shrink beneath it afterwards.
        short = {kind: amount for kind, amount in self._used.items() if amount > self._capacity.get(kind, 0)}
        add(self._part, UpdateInventory, **host, resources=written(self._capacity | short) | self.devices.resources())
        for part, pod, queue, claims in adoptions:
            if claims:
                members, priority = [{"host": name, "claims": claims}], pod.spec.priority or None
                whole_name = {"pod": pod.name} if len(pod.name) > limits.NAME_LENGTH else {}
                mark = {MARK: {"uid": pod.metadata.uid}} if pod.metadata.uid else {}  # for the scheduler to take over
                add(
                    part,
                    Adopt,
                    name=fitted(pod.name),
                    queue=queue,
                    priority=priority,
                    metadata=whole_name | mark,
                    members=members,
                )
            else:
                self._conversion.note(pod.name, "holds nothing, and is left out")
        if short:
            self._conversion.note(name, f"its pods request more {' and '.join(short)} than is allocatable")
            add(self._part, UpdateInventory, **host, resources=written(self._capacity) | self.devices.resources())
        for device in self.devices.listed:
            if device.tainted:
                add(self._part, Drain, name=f"{name}/{device.name}")
        if not self._node.takes_new_work():
            add(self._part, Drain, name=name)

    def _taints(self) -> list[str]:
        taints = [it for it in self._node.spec.taints if it.key not in _STATE_TAINTS or self._node.takes_new_work()]
        for taint in taints:
            if taint.effect not in REPELLING:
                self._conversion.note(f"the taint {taint.key}:{taint.effect}", "is only a preference, and is left out")
        return taint_names(taints)

    def _claims(self, part: Part, pod: Pod, named: list[Device]) -> list[Data]:
        host = self._node.name
        requests = pod.requests() + Counter(pods=THOUSANDTHS if "pods" in self._capacity else 0)
        on_host = self._plain(part, requests, round_up=True)
        self._used |= {kind: self._used.get(kind, 0) + amount for kind, amount in on_host.items()}
        claims = [{"provider": host, "resources": written(on_host)}] if on_host else []
        shares = [(device, Fraction(1)) for device in named]
        for resource in filter(is_accelerator, sorted(requests)):
            count = Fraction(requests[resource], THOUSANDTHS)
            shares += (taken := list(self.devices.take(resource, count)))
            if (got := sum(share for _, share in taken) * self.devices.replicas.get(resource, 1)) < count:
                self._conversion.warn(
                    pod.name, f"requests {number(count)} {resource}, and gets the {got} left on {host}"
                )
        for device, share in shares:
            rounded = to_number(floor(share * THOUSANDTHS), THOUSANDTHS)  # down, so that three thirds fit one card
            claims.append({"provider": f"{host}/{device.name}", "resources": {device.type: rounded}})
        return claims

    def _plain(self, part: Part, thousandths: dict[str, int], *, round_up: bool) -> Amounts:
        plain = {name: held for name, held in thousandths.items() if held and not is_accelerator(name)}
        return converted(part, plain, self._conversion, round_up=round_up)
