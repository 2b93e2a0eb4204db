"""Kubernetes: the output of `kubectl get`, as hosts, queues and adopted work."""

from collections import defaultdict

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.documents import Part
from allotter_services.importers.kubernetes.dra import Slices
from allotter_services.importers.kubernetes.dump import Dump
from allotter_services.importers.kubernetes.hosts import Host
from allotter_services.importers.kubernetes.objects import Node, Pod
from allotter_services.importers.kubernetes.queues import Queues
from allotter_services.importers.sources import BadSource, Source


def convert(sources: list[Source], conversion: Conversion) -> None:
    dump = Dump(sources)
    slices = Slices(dump, conversion)
    hosts = {
        name: Host(part, node, slices.devices_of(name), conversion) for name, (part, node) in dump.read(Node).items()
    }
    queues = Queues(dump, [host.devices for host in hosts.values()], conversion)
    pods = dump.read(Pod)
    if not hosts and (pods or not queues.tree):
        raise BadSource(sources[0].name, "holds no Node; import the output of kubectl get nodes,pods -A -o json")
    for name, kind in dump.unread():
        conversion.warn(name, f"objects of the kind {kind} are not read")

    by_node: dict[str, list[tuple[Part, Pod]]] = defaultdict(list)
    for part, pod in pods.values():
        if pod.status.phase in ("Succeeded", "Failed"):
            continue
        if not pod.spec.node_name:
            conversion.note(pod.name, "is on no node yet, and is left out")
        elif pod.spec.node_name not in hosts:
            conversion.warn(pod.name, f"is on the node {pod.spec.node_name}, which is not listed, and is left out")
        else:
            by_node[pod.spec.node_name].append((part, pod))
    for name, host in hosts.items():
        host.convert([(part, pod, queues.of(pod), slices.take_for(pod)) for part, pod in by_node[name]])
    slices.warn_of_the_rest()
    queues.configure(sources[0].name, with_default=bool(hosts))
