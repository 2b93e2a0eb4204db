"""Tells pods' owners what happens, in the PodScheduled condition and in Events. No binding waits for this."""

import asyncio
import logging
import secrets
from datetime import UTC, datetime

from allotter.decisions import Reason
from allotter_services.kubernetes.api.connection import STRATEGIC_MERGE, ApiError, Json, Writer
from allotter_services.kubernetes.cluster.pod_store import Pods
from allotter_services.kubernetes.cluster.pods import SCHEDULER, Pod

log = logging.getLogger(__name__)

_WORKERS = 8
_MOST_EVENTS = 20_000
_NOTE_BYTES = 1024
_RETRY_SECONDS = 1
# An autoscaler adds nodes for a pod that is Unschedulable, which would not help any of these.
_NOT_FOR_WANT_OF_NODES = {
    **dict.fromkeys(("queue_limit", "user_limit", "queue_budget", "not_preemptible"), "WaitingForQuota"),
    **dict.fromkeys(("preempting", "too_soon"), "WaitingForPreemption"),
}
_WARNINGS = ("FailedScheduling", "PreemptionRefused")


class Reporter:
    def __init__(self, writer: Writer, pods: Pods, identity: str) -> None:
        self._writer, self._pods, self._identity = writer, pods, identity
        self._conditions: dict[str, tuple[str, str]] = {}  # by uid, the reason and message that are yet to be written
        self._unwritten: asyncio.Queue[Pod] = asyncio.Queue()
        self._events: asyncio.Queue[tuple[str, Json]] = asyncio.Queue(_MOST_EVENTS)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as workers:
            for _ in range(_WORKERS):
                workers.create_task(self._write_conditions())
                workers.create_task(self._write_events())

    def explain(self, pods: list[Pod], message: str, reason: str = "Unschedulable") -> None:
        for pod in pods:
            if pod.uid not in self._conditions:
                self._unwritten.put_nowait(pod)
            self._conditions[pod.uid] = (reason, message)

    def pass_on(self, pods: list[Pod], reason: Reason, expected_start: str | None = None) -> None:
        message = f"{reason['code']}: {reason['message']}"
        message += f"; it is expected to start at {expected_start}" if expected_start else ""
        self.explain(pods, message, _NOT_FOR_WANT_OF_NODES.get(reason["code"], "Unschedulable"))

    def event(self, pod: Pod, reason: str, note: str) -> None:
        event = {
            "metadata": {"name": f"{pod.name[:200].rstrip('.-')}.{secrets.token_hex(8)}"},
            "regarding": {
                "apiVersion": "v1",
                "kind": "Pod",
                "namespace": pod.namespace,
                "name": pod.name,
                "uid": pod.uid,
            },
            "eventTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "reportingController": SCHEDULER,
            "reportingInstance": self._identity[-128:],
            "type": "Warning" if reason in _WARNINGS else "Normal",
            "action": "Scheduling",
            "reason": reason,
            "note": note.encode()[:_NOTE_BYTES].decode(errors="ignore"),
        }
        try:
            self._events.put_nowait((f"/apis/events.k8s.io/v1/namespaces/{pod.namespace}/events", event))
        except asyncio.QueueFull:
            log.warning("too many Events wait, so one is dropped", extra={"pod": pod.key, "reason": reason})

    async def _write_conditions(self) -> None:
        while True:
            pod = await self._unwritten.get()
            wanted = self._conditions[pod.uid]
            is_settled = await self._write_condition(pod, *wanted)
            if is_settled and self._conditions[pod.uid] == wanted:
                del self._conditions[pod.uid]
            else:
                asyncio.get_running_loop().call_later(
                    0 if is_settled else _RETRY_SECONDS, self._unwritten.put_nowait, pod
                )

    async def _write_condition(self, told: Pod, reason: str, message: str) -> bool:
        """The version in the patch keeps it from overwriting what a binding has set meanwhile."""
        pod = self._pods.latest(told)
        if not (pod and pod.is_pending) or (
            pod.scheduled and (pod.scheduled.reason, pod.scheduled.message) == (reason, message)
        ):
            return True
        since = (pod.scheduled and pod.scheduled.last_transition_time) or datetime.now(UTC).replace(microsecond=0)
        condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
        status = {"conditions": [condition | {"lastTransitionTime": since}]}
        try:
            patch = {"metadata": {"resourceVersion": pod.version}, "status": status}
            await self._writer.call("PATCH", f"{pod.path}/status", patch, content_type=STRATEGIC_MERGE)
        except ApiError as error:
            if error.may_pass or error.is_outdated:
                return False
            log.warning("cannot say why a pod waits", extra={"pod": pod.key, "cause": error})
        self.event(pod, "FailedScheduling", message)
        return True

    async def _write_events(self) -> None:
        while True:
            path, event = await self._events.get()
            try:
                await self._writer.insist("POST", path, event)
            except ApiError as error:
                log.warning("cannot record an Event", extra={"path": path, "cause": error})
