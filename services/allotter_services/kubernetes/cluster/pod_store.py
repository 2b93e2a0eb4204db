"""The cluster's pods. One whose binding is on its way counts as bound, until the watch says so or the binding fails."""

from dataclasses import replace

from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.cluster.pods import Pod, read_pod
from allotter_services.kubernetes.cluster.store import Store


class Pods(Store[Pod]):
    def __init__(self, agenda: Agenda) -> None:
        super().__init__(agenda, "/api/v1/pods", read_pod)
        self._assumed: dict[str, str] = {}  # nodes by uid

    def latest(self, pod: Pod) -> Pod | None:
        """Not a namesake."""
        found = self.items.get(pod.key)
        return found if found and found.uid == pod.uid else None

    def assume(self, pod: Pod, node: str) -> None:
        self._assumed[pod.uid] = node
        super().replace(pod.key, replace(self.items[pod.key], node=node))

    def unassume(self, pod: Pod) -> None:
        if self._assumed.pop(pod.uid, None) and (latest := self.latest(pod)):
            super().replace(pod.key, replace(latest, node=""))

    def replace(self, key: str, new: Pod | None) -> None:
        if (old := self.items.get(key)) and (new is None or new.uid != old.uid or new.node):
            self._assumed.pop(old.uid, None)
        if new and new.uid in self._assumed:
            new.node = self._assumed[new.uid]
        matters = new and (new.is_resident or (new.is_ours and (new.has_succeeded or not new.has_ended)))
        super().replace(key, new if matters else None)
