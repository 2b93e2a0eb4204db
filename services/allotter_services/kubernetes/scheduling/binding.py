"""Binds pods that have been admitted."""

import asyncio
import logging
from collections.abc import Awaitable, Iterable

from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import ApiError, Writer
from allotter_services.kubernetes.cluster.pod_store import Pods
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.dra.allocating import ClaimWriter, allocation_of
from allotter_services.kubernetes.dra.claims import Claims
from allotter_services.kubernetes.dra.objects import ResourceClaim
from allotter_services.kubernetes.metrics import BINDINGS
from allotter_services.kubernetes.scheduling.admission import Placement
from allotter_services.kubernetes.scheduling.reporting import Reporter

log = logging.getLogger(__name__)


class Binder:
    def __init__(
        self, agenda: Agenda, tasks: asyncio.TaskGroup, writer: Writer, pods: Pods, claims: Claims, reporter: Reporter
    ) -> None:
        self._agenda, self._tasks, self._writer, self._reporter = agenda, tasks, writer, reporter
        self._pods, self._claims, self._claim_writer = pods, claims, ClaimWriter(writer, claims)
        self._unreserving: set[str] = set()

    def bind(self, name: str, placements: list[Placement]) -> None:
        """From here on the pods count as bound, and their devices as taken."""
        for placement in placements:
            self._pods.assume(placement.pod, placement.seat.host)
            for claim in _unallocated(placement):
                self._claims.promise(claim.key, [device.id for pick, device in placement.chosen if pick.claim is claim])
        self._tasks.create_task(self._bind_all(name, placements))

    def frees_claims(self, name: str, pods: list[Pod]) -> bool:
        """Whether a binding that was cut short left claims reserved for these pending pods. If so, it undoes that."""
        claims = ((pod, self._claims.get(key or "")) for pod in pods for key in pod.resource_claims)
        reserved = [(pod, claim) for pod, claim in claims if claim and claim.is_reserved_for(pod.uid)]
        if reserved and name not in self._unreserving:
            self._unreserving.add(name)
            self._tasks.create_task(self._unreserve(name, reserved))
        return bool(reserved)

    async def _bind_all(self, name: str, placements: list[Placement]) -> None:
        """A binding cannot be undone. So all that could be refused comes first, with a rehearsal of a gang's."""
        try:
            if len(placements) > 1:
                await _all(self._post(it, {"dryRun": "All"}) for it in placements)
            await _all(self._reserve(it) for it in placements if it.claims)
        except ApiError as error:
            self._refused(name, placements, error)
            return
        finally:
            for claim in (claim for it in placements for claim in _unallocated(it)):
                self._claims.end_promise(claim.key)
        await _all(self._bind(name, it) for it in placements)

    async def _reserve(self, placement: Placement) -> None:
        for claim in placement.claims:
            chosen = [(pick, device) for pick, device in placement.chosen if pick.claim is claim]
            allocation = None if claim.status.allocation else allocation_of(claim, chosen, placement.seat.host)
            await self._claim_writer.reserve(claim, placement.pod, allocation)

    async def _bind(self, name: str, placement: Placement) -> None:
        """After a conflict the pod may be bound here already, so it keeps its room until the watch tells."""
        pod, node = placement.pod, placement.seat.host
        try:
            await self._post(placement, {})
        except ApiError as error:
            if not error.is_outdated:
                self._refused(name, [placement], error)
        else:
            BINDINGS.inc()
            self._reporter.event(pod, "Scheduled", f"Successfully assigned {pod.key} to {node}")

    async def _post(self, placement: Placement, query: dict[str, str]) -> None:
        pod, target = placement.pod, {"kind": "Node", "name": placement.seat.host}
        binding = {"metadata": {"name": pod.name, "uid": pod.uid}, "target": target}
        await self._writer.insist("POST", f"{pod.path}/binding", binding, query=query)

    def _refused(self, name: str, placements: list[Placement], error: ApiError) -> None:
        log.warning("a binding was refused", extra={"allocation": name, "cause": error})
        for placement in placements:
            self._pods.unassume(placement.pod)
        self._reporter.explain([it.pod for it in placements], f"the API server refused: {error}", "SchedulerError")
        self._agenda.back_off(name)

    async def _unreserve(self, name: str, reserved: list[tuple[Pod, ResourceClaim]]) -> None:
        try:
            for pod, claim in reserved:
                await self._claim_writer.unreserve(claim, pod)
        except ApiError as error:
            log.warning("cannot free a claim", extra={"allocation": name, "cause": error})
            self._agenda.back_off(name)
        self._unreserving.remove(name)
        self._agenda.mark(name)


def _unallocated(placement: Placement) -> list[ResourceClaim]:
    return [claim for claim in placement.claims if not claim.status.allocation]


async def _all(calls: Iterable[Awaitable[None]]) -> None:
    """A failure is raised only once every call has ended."""
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if outcome:
            raise outcome
