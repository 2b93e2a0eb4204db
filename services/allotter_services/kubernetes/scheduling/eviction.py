"""Ends pods through the Eviction API, so that disruption budgets have the last word."""

import asyncio
import logging
import time
from http import HTTPStatus

from allotter.decisions import Reason
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import ApiError, Writer
from allotter_services.kubernetes.cluster.pod_store import Pods
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.metrics import EVICTIONS
from allotter_services.kubernetes.scheduling.reporting import Reporter

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5


class Evictor:
    def __init__(
        self, agenda: Agenda, tasks: asyncio.TaskGroup, writer: Writer, pods: Pods, reporter: Reporter
    ) -> None:
        self._agenda, self._tasks, self._writer, self._reporter = agenda, tasks, writer, reporter
        # Each by uid.
        self.revoked: dict[str, Reason] = {}  # its allocation is over, and it has yet to be evicted
        self.protected: set[str] = set()  # it was to make room, and its budget kept it
        self._evicted: set[str] = set()
        self._not_before: dict[str, float] = {}
        pods.listeners.append(self._on_pod)

    def is_leaving(self, pod: Pod) -> bool:
        return self.is_terminating(pod) or pod.uid in self.revoked

    def is_terminating(self, pod: Pod) -> bool:
        return pod.deleted is not None or pod.uid in self._evicted

    def condemn(self, uids: list[str], reason: Reason) -> None:
        """A pod is not ended because its gang lost a node, or its node a device. Its own controller decides that."""
        for uid in uids if reason["code"] != "provider_lost" else ():
            self.revoked[uid] = reason
            if self._not_before.get(uid) != float("inf"):
                self._not_before.pop(uid, None)

    def evict(self, name: str, pods: list[Pod], reason: Reason) -> None:
        """To be called at each look for as long as they should go."""
        if not (pods := [pod for pod in pods if not self.is_terminating(pod)]):
            return
        pause = max(self._not_before.get(pod.uid, 0) for pod in pods) - time.monotonic()
        if pause <= 0:
            self._not_before |= dict.fromkeys((pod.uid for pod in pods), float("inf"))
            self._tasks.create_task(self._evict_all(name, pods, reason))
        else:
            self._agenda.mark_after(name, min(pause, _RETRY_SECONDS))

    async def _evict_all(self, name: str, pods: list[Pod], reason: Reason) -> None:
        """A gang is tried in a rehearsal first, so that it is not broken for room that it would not give up."""
        refusals = []
        if len(pods) > 1:
            refusals = await asyncio.gather(*(self._post(pod, {"dryRun": "All"}) for pod in pods))
        if not any(refusals):
            refusals = await asyncio.gather(*(self._evict(pod, reason) for pod in pods))
        refusal = next(filter(None, refusals), None)
        for pod in pods:
            if pod.uid in self._not_before:
                self._not_before[pod.uid] = time.monotonic() + _RETRY_SECONDS
            if refusal and refusal.status and not self.is_terminating(pod):
                self._refused(pod, refusal)
            self._agenda.mark_host(pod.node)
        self._agenda.mark(name)

    async def _evict(self, pod: Pod, reason: Reason) -> ApiError | None:
        if not (refusal := await self._post(pod, {})):
            EVICTIONS.labels("allowed").inc()
            self._evicted |= {pod.uid} & self._not_before.keys()
            self._reporter.event(pod, "Preempted" if reason["code"] == "preempted" else "Evicted", reason["message"])
        return refusal

    async def _post(self, pod: Pod, query: dict[str, str]) -> ApiError | None:
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        options = {"deleteOptions": {"preconditions": {"uid": pod.uid}}}
        try:
            await self._writer.call("POST", f"{pod.path}/eviction", eviction | options, query=query)
        except ApiError as error:
            return None if error.is_outdated else error
        return None

    def _refused(self, pod: Pod, refusal: ApiError) -> None:
        """Once a preempted pod's notice has run out, the pool is told that it stays, and looks for room elsewhere."""
        EVICTIONS.labels("refused").inc()
        level = logging.INFO if refusal.status == HTTPStatus.TOO_MANY_REQUESTS else logging.WARNING
        log.log(level, "an eviction was refused", extra={"pod": pod.key, "cause": refusal})
        if pod.uid in self.revoked and self.revoked[pod.uid]["code"] == "preempted":
            del self.revoked[pod.uid]
            self.protected.add(pod.uid)
            self._reporter.event(pod, "PreemptionRefused", str(refusal))

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        if old and not (new and new.uid == old.uid and new.is_resident):
            self.revoked.pop(old.uid, None)
            self._not_before.pop(old.uid, None)
            self.protected.discard(old.uid)
            self._evicted.discard(old.uid)
