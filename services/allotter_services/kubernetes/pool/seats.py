"""A granted member, as the place of one pod."""

from dataclasses import dataclass, field

from allotter.decisions import Member
from allotter_services.kubernetes.cluster.amounts import Amounts, read
from allotter_services.kubernetes.cluster.exclusions import LOCK_RANGES, Lock
from allotter_services.kubernetes.cluster.pods import Pod


@dataclass(slots=True)
class Seat:
    host: str
    amounts: Amounts = field(default_factory=Amounts)  # as a pod requests them, so without DRA's devices
    locks: frozenset[Lock] = frozenset()
    devices: dict[str, int | None] = field(default_factory=dict)  # the providers beneath the host, and their groups

    def suits(self, pod: Pod) -> bool:
        return dict.__eq__(self.amounts, pod.amounts) and self.locks == pod.locks

    @property
    def listed_devices(self) -> dict[str, int | None]:
        return {name: group for name, group in self.devices.items() if ":" in name}


def read_seat(member: Member) -> Seat:
    seat = Seat(member["host"])
    for claim in member["claims"]:
        if device := claim["provider"].partition("/")[2]:
            seat.devices[device] = claim.get("group")
        for kind, amount in claim["resources"].items() if ":" not in device else ():
            if isinstance(amount, int | float):
                seat.amounts[kind] += read(kind, amount)
            elif kind in LOCK_RANGES:
                seat.locks |= {Lock(kind, item) for item in _items(str(amount))}
    return seat


def written_locks(locks: frozenset[Lock]) -> dict[str, str]:
    ranges: dict[str, list[str]] = {}
    for kind, item in sorted(locks):
        ranges.setdefault(kind, []).append(f"{item}-{item}")
    return {kind: f"[{','.join(each)}]" for kind, each in ranges.items()}


def _items(ranges: str) -> list[int]:
    bounds = (part.split("-") for part in ranges.strip("[]").split(","))
    return [item for each in bounds for item in range(int(each[0]), int(each[-1]) + 1)]
