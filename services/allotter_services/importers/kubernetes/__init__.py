"""Kubernetes: the output of `kubectl get nodes,pods -A`, as hosts and adopted work."""

from collections import defaultdict

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.documents import Part, read_documents
from allotter_services.importers.kubernetes.hosts import convert_node
from allotter_services.importers.kubernetes.objects import Node, Pod
from allotter_services.importers.sources import BadSource, Source


def convert(sources: list[Source], conversion: Conversion) -> None:
    nodes: dict[str, tuple[Part, Node]] = {}
    pods: dict[str, tuple[Part, Pod]] = {}
    for source in sources:
        for kind, part in (found for document in read_documents(source) for found in _objects_in(document)):
            if kind == "Node":
                node = part.read(Node)
                nodes[node.metadata.name] = part, node
            elif kind == "Pod":
                pod = part.read(Pod)
                pods[pod.name] = part, pod
            else:
                conversion.warn(source.name, f"objects of the kind {kind} are not read")
    if not nodes:
        raise BadSource(sources[0].name, "holds no Node; import the output of kubectl get nodes,pods -A -o json")

    by_node = defaultdict(list)
    for part, pod in pods.values():
        if pod.status.phase in ("Succeeded", "Failed"):
            continue
        if not pod.spec.node_name:
            conversion.note(pod.name, "is on no node yet, and is left out")
        elif pod.spec.node_name not in nodes:
            conversion.warn(pod.name, f"is on the node {pod.spec.node_name}, which is not listed, and is left out")
        else:
            by_node[pod.spec.node_name].append((part, pod))
    for name, (part, node) in nodes.items():
        convert_node(part, node, by_node[name], conversion)


def _objects_in(document: Part) -> list[tuple[str, Part]]:
    """The items of a NodeList or a PodList, as the API itself sends them, state no kind."""
    if isinstance(document.value, list):
        return [(_kind(item), item) for item in document.items()]
    if not (kind := _kind(document)).endswith("List"):
        return [(kind, document)]
    return [(_kind(item, kind.removesuffix("List")), item) for item in document.get("items").items()]


def _kind(part: Part, implied: str = "") -> str:
    kind = part.get("kind").value or implied
    if not kind or not isinstance(kind, str):
        raise BadSource(part, "is not a Kubernetes object: it has no kind")
    return kind
