"""The nodes, partitions and settings that the records describe."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from allotter import limits
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.slurm import gres, values
from allotter_services.importers.slurm.gres import Gres
from allotter_services.importers.slurm.records import Record
from allotter_services.importers.sources import BadSource


@dataclass(slots=True)
class Node:
    record: Record
    state: str
    features: list[str]
    gres: list[Gres] = field(default_factory=list)
    partitions: list[str] = field(default_factory=list)

    def count(self, name: str) -> int:
        return sum(it.count for it in self.gres if it.name == name)


@dataclass(slots=True)
class Cluster:
    nodes: dict[str, Node] = field(default_factory=dict)
    partitions: dict[str, Record | None] = field(default_factory=dict)  # None for one that only a node names
    settings: dict[str, Record] = field(default_factory=dict)  # the line of each

    def setting(self, key: str) -> str:
        return self.settings[key].values[key].lower() if key in self.settings else ""


def read_cluster(records: Iterable[Record], conversion: Conversion) -> Cluster:
    cluster, by_kind = Cluster(), defaultdict[str, list[Record]](list)
    defaults: dict[str, Record] = {}
    for record in records:
        kind = record.kind
        if not record.is_shown and ("name" in record.values or "autodetect" in record.values):
            by_kind["gres"] += [record] if "name" in record.values else []
        elif kind not in ("nodename", "partitionname", "nodeset", "downnodes", "frontendname"):
            _add_settings(cluster, record)
        elif not (name := record.values[kind]) or "=" in name:
            raise BadSource(record.place, f"{record.spellings[kind]} is {name!r:.60}, which is no name")
        elif kind == "nodename" and record.values.keys() & {"file", "type", "count"}:
            raise BadSource(record.place, "a line of gres.conf needs a Name, such as Name=gpu")
        elif name.upper() == "DEFAULT" and not record.is_shown:
            defaults[kind] = record.over(defaults.get(kind))
        else:
            by_kind[kind].append(record if record.is_shown else record.over(defaults.get(kind)))
    for record in by_kind["nodename"]:
        _add_nodes(cluster, record)
    _add_gres(cluster, by_kind["gres"], conversion)
    for record in by_kind["downnodes"]:
        for node in _known(cluster, record, record.read("downnodes", values.names), conversion):
            node.state = node.state if node.record.is_shown else record.values.get("state", "DOWN").upper()
    _add_partitions(cluster, by_kind["partitionname"], by_kind["nodeset"], conversion)
    return cluster


def _add_settings(cluster: Cluster, record: Record) -> None:
    for key in record.values:
        if key in ("nodename", "partitionname", "nodes", "gres", "realmemory", "cpus", "sockets", "maxtime", "state"):
            cause = "belongs on a line that starts with NodeName or PartitionName; end a line that goes on with \\"
            raise BadSource(record.place, f"{record.spellings[key]} {cause}")
        cluster.settings[key] = record


def _add_nodes(cluster: Cluster, record: Record) -> None:
    """What scontrol shows of a node replaces its line in slurm.conf."""
    features = record.read("availablefeatures" if "availablefeatures" in record.values else "features", values.items)
    for name in record.read("nodename", values.names):
        if (earlier := cluster.nodes.get(name)) and earlier.record.is_shown == record.is_shown:
            raise BadSource(record.place, f"the node {name} is already described at {earlier.record.place}")
        cluster.nodes[name] = Node(record, record.values.get("state", "").upper(), features)
    if len(cluster.nodes) > limits.SLURM_NODES:
        raise BadSource(record.place, f"there are more than {limits.SLURM_NODES:,} nodes")


def _add_gres(cluster: Cluster, lines: list[Record], conversion: Conversion) -> None:
    if lines and not cluster.nodes:
        raise BadSource(lines[0].place, "gres.conf only adds to the nodes of slurm.conf; give that file too")
    everywhere, by_node = [], defaultdict(list)
    for line in lines:
        detail = gres.detailed(line)
        everywhere += [] if "nodename" in line.values else [detail]
        for name in line.read("nodename", values.names):
            by_node[name].append((line, detail))
    for name, node in cluster.nodes.items():
        details = everywhere + [detail for _, detail in by_node.get(name, ())]
        node.gres = gres.merged(node.record, [] if node.record.is_shown else details, conversion)
    for name, its in by_node.items():
        for line, detail in its:
            if name not in cluster.nodes or not cluster.nodes[name].count(detail.name):
                conversion.warn(line.place, f"{detail.name} is left out where no node's Gres has it, as in Slurm")


def _add_partitions(cluster: Cluster, records: list[Record], nodesets: list[Record], conversion: Conversion) -> None:
    sets = {"ALL": list(cluster.nodes)}
    for record in nodesets:
        having = [name for name, node in cluster.nodes.items() if record.values.get("features") in node.features]
        sets[record.values["nodeset"]] = having + record.read("nodes", values.names)
    partitions: dict[str, Record] = {}
    for record in records:
        name = record.values["partitionname"]
        if (earlier := partitions.get(name)) and earlier.is_shown == record.is_shown:
            raise BadSource(record.place, f"the partition {name} is already described at {earlier.place}")
        partitions[name] = record
    for name, record in partitions.items():
        listed = ["ALL" if it.upper() == "ALL" else it for it in record.read("nodes", values.names)]
        members = dict.fromkeys(member for it in listed for member in sets.get(it, [it]))
        for node in _known(cluster, record, members, conversion):
            node.partitions.append(name)
    cluster.partitions.update(partitions)
    for node in cluster.nodes.values():
        if node.record.is_shown:
            node.partitions = node.record.read("partitions", values.items) or node.partitions
            cluster.partitions.update({name: None for name in node.partitions if name not in partitions})


def _known(cluster: Cluster, record: Record, names: Iterable[str], conversion: Conversion) -> list[Node]:
    if unknown := [name for name in names if name not in cluster.nodes]:
        conversion.warn(record.place, f"no file describes {some(unknown)}, which this line names")
    return [cluster.nodes[name] for name in names if name in cluster.nodes]


def some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
