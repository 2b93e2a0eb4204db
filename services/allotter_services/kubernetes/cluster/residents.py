"""The pods that take room on nodes, whoever scheduled them, and which of them a new pod must keep away from."""

from collections.abc import Callable, Hashable, Iterable, Iterator

from allotter_services.kubernetes.cluster.exclusions import Repulsion
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.cluster.selectors import NODE_NAME, AllOf, meets

_MOST_SELECTORS = 256

Index = dict[Hashable, dict[str, Pod]]  # pods by uid


class Residents:
    def __init__(self, labels_of_namespace: Callable[[str], dict[str, str]]) -> None:
        self._labels_of_namespace = labels_of_namespace
        self._index: Index = {}
        self._repelling: dict[Repulsion, dict[str, Pod]] = {}
        self._selected: dict[AllOf, dict[str, Pod]] = {}  # kept up to date for the latest selectors asked about

    def on(self, node: str) -> Iterable[Pod]:
        return self._index.get(("node", node), {}).values()

    def using(self, volume_claim: str) -> Iterable[Pod]:
        return self._index.get(("volume", volume_claim), {}).values()

    def add(self, pod: Pod) -> None:
        for key in _keys(pod):
            self._index.setdefault(key, {})[pod.uid] = pod
        for repulsion in pod.repulsions:
            self._repelling.setdefault(repulsion, {})[pod.uid] = pod
        for selector, pods in self._selected.items():
            if meets(pod.labels, selector):
                pods[pod.uid] = pod

    def remove(self, pod: Pod) -> None:
        for key in _keys(pod):
            del self._index[key][pod.uid]
            if not self._index[key]:
                del self._index[key]
        for repulsion in set(pod.repulsions):
            del self._repelling[repulsion][pod.uid]
            if not self._repelling[repulsion]:
                del self._repelling[repulsion]
        for pods in self._selected.values():
            pods.pop(pod.uid, None)

    def conflicts(self, pod: Pod) -> Iterator[tuple[str, Pod]]:
        """Each resident that the pod may not be near, with the label of a node that says what near is."""
        for port in pod.ports:
            for other in self._index.get(port.lock, {}).values():
                if any(map(port.clashes_with, other.ports)):
                    yield NODE_NAME, other
        for repulsion, others in self._repelling.items():
            if meets(pod.labels, repulsion.pods) and self._covers(repulsion, pod):
                yield from ((repulsion.key, other) for other in others.values())
        for repulsion in pod.repulsions:
            yield from ((repulsion.key, it) for it in self._select(repulsion.pods) if self._covers(repulsion, it))

    def _covers(self, repulsion: Repulsion, pod: Pod) -> bool:
        return repulsion.covers(pod.namespace, self._labels_of_namespace(pod.namespace))

    def _select(self, selector: AllOf) -> Iterable[Pod]:
        if selector not in self._selected:
            if len(self._selected) == _MOST_SELECTORS:
                del self._selected[next(iter(self._selected))]
            everyone = self._index.get("all", {})
            self._selected[selector] = {uid: pod for uid, pod in everyone.items() if meets(pod.labels, selector)}
        return self._selected[selector].values()


def _keys(pod: Pod) -> set[Hashable]:
    volumes = (("volume", claim) for claim in pod.volume_claims)
    return {"all", ("node", pod.node), *volumes, *(port.lock for port in pod.ports)}
