"""What a pod's claims need: the ways in which devices could meet them, and the nodes that allocated ones allow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from allotter import limits
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.selectors import AnyOf
from allotter_services.kubernetes.cluster.state import store_of
from allotter_services.kubernetes.dra.catalog import Catalog
from allotter_services.kubernetes.dra.claims import Claims
from allotter_services.kubernetes.dra.objects import GROUP, DeviceClass, DeviceRequest, ExactRequest, ResourceClaim
from allotter_services.kubernetes.errors import Unschedulable, Unsupported

_MOST_CONSUMERS = 256
_MOST_DEVICES = 32  # in one claim


@dataclass(frozen=True, slots=True)
class Pick:
    """So many devices of one type with one trait, for one request of a claim."""

    claim: ResourceClaim
    request: str
    device_class: DeviceClass
    type: str
    trait: str
    count: int


@dataclass(frozen=True, slots=True)
class Way:
    picks: tuple[Pick, ...] = ()
    align: tuple[str, ...] = ()  # the attributes in which all its devices must agree


@dataclass(frozen=True, slots=True)
class DeviceNeeds:
    claims: tuple[ResourceClaim, ...] = ()
    ways: tuple[Way, ...] = (Way(),)  # in order of preference
    affinity: tuple[AnyOf, ...] = ()


_NOTHING = DeviceNeeds()


class Devices:
    def __init__(self, agenda: Agenda) -> None:
        self.catalog = Catalog(agenda)
        self.claims = Claims(agenda, self.catalog)
        self.classes = store_of(agenda, f"{GROUP}/deviceclasses", DeviceClass)

    def needs_of(self, pod: Pod) -> DeviceNeeds:
        if not pod.resource_claims:
            return _NOTHING
        claims = tuple(self._claim(pod, key) for key in pod.resource_claims)
        allocations = [claim.status.allocation for claim in claims if claim.status.allocation]
        affinity = tuple(it.node_selector.any_of() for it in allocations if it.node_selector)
        unmet = [claim for claim in claims if not claim.status.allocation]
        choices = [list(self._picks(claim, it)) for claim in unmet for it in claim.spec.devices.requests or ()]
        if math.prod(map(len, choices)) > limits.ALTERNATIVES:
            raise Unsupported(f"claims that can be met in more than {limits.ALTERNATIVES} ways")
        return DeviceNeeds(claims, tuple(Way(picks, _align(picks, unmet)) for picks in product(*choices)), affinity)

    def _claim(self, pod: Pod, key: str | None) -> ResourceClaim:
        if key is None:
            raise Unschedulable("a ResourceClaim has yet to be made from its template")
        claim = self.claims.get(key)
        if claim is None or claim.metadata.deletion_timestamp:
            raise Unschedulable(f"the ResourceClaim {key} {'is being deleted' if claim else 'does not exist'}")
        if self.claims.is_being_allocated(key):
            raise Unschedulable(f"the ResourceClaim {key} is being allocated for another pod")
        if len(claim.status.reserved_for) >= _MOST_CONSUMERS and not claim.is_reserved_for(pod.uid):
            raise Unschedulable(f"the ResourceClaim {key} is in use by {_MOST_CONSUMERS} pods, which is the most")
        if sum(it.exactly.count for it in claim.spec.devices.requests or () if it.exactly) > _MOST_DEVICES:
            raise Unschedulable(f"the ResourceClaim {key} asks for over {_MOST_DEVICES} devices, which is the most")
        return claim

    def _picks(self, claim: ResourceClaim, request: DeviceRequest) -> Iterator[Pick]:
        found = False
        for exact in [request.exactly] if request.exactly else request.first_available:
            _refuse_unsupported(exact)
            if (device_class := self.classes.get(exact.device_class_name)) is None:
                raise Unschedulable(f"the DeviceClass {exact.device_class_name} does not exist")
            selectors = (*device_class.spec.selectors, *exact.selectors)
            selection = self.catalog.select(tuple(it.cel.expression for it in selectors))
            types, error = selection.outcome()
            if error:
                raise Unschedulable(error)
            name, found = "/".join(filter(None, (request.name, exact.name))), found or bool(types)
            yield from (Pick(claim, name, device_class, kind, selection.trait, exact.count) for kind in types)
        if not found:
            raise Unschedulable(f"no device of any node meets the request {request.name} of the claim {claim.key}")


def _refuse_unsupported(exact: ExactRequest) -> None:
    if exact.allocation_mode != "ExactCount":
        raise Unsupported(f"claims with allocationMode {exact.allocation_mode}")
    if exact.admin_access or exact.capacity is not None:
        raise Unsupported("claims with adminAccess" if exact.admin_access else "claims on part of a device's capacity")


def _align(picks: tuple[Pick, ...], claims: list[ResourceClaim]) -> tuple[str, ...]:
    """A pool aligns all of a member's groups or none."""
    attributes = set()
    for claim in claims:
        for constraint in claim.spec.devices.constraints:
            bound = [it for it in picks if it.claim is claim and is_named(it.request, constraint.requests)]
            if not constraint.match_attribute or 0 < len(bound) < len(picks):
                raise Unsupported("a constraint other than a matchAttribute on all the devices of a pod")
            attributes |= {constraint.match_attribute} if bound else set()
    return tuple(sorted(attributes))


def is_named(request: str, names: tuple[str, ...]) -> bool:
    """No names mean every request, and a request's name covers its subrequests."""
    return not names or request in names or request.partition("/")[0] in names
