"""Nodes as hosts, and the cluster's licences as a provider that they share."""

import re
from collections import Counter

from allotter import limits
from allotter.commands import Drain, UpdateInventory
from allotter_services.importers.conversion import Conversion, Data, Event, event, without_empty
from allotter_services.importers.slurm import values
from allotter_services.importers.slurm.cluster import Cluster, Node, some
from allotter_services.importers.slurm.gres import SHARES
from allotter_services.importers.slurm.records import Record
from allotter_services.importers.sources import BadSource

# Older versions mark a node that does not respond with `*`, and one under maintenance with `$`.
_CLOSED = re.compile(r"(?<![A-Z_])(?:DOWN|DRAIN|FAIL|MAINT|INVAL|NOT_RESPONDING)|[*$]")
_KNOWN_KEYS = (
    "nodename nodehostname nodeaddr bcastaddr port boards sockets socketsperboard corespersocket threadspercore cpus "
    "corespeccount cpuspeclist cpubind realmemory memspeclimit tmpdisk features gres state reason"
)


def partition_trait(partition: str) -> str:
    return f"partition:{partition}"


def gres_trait(name: str) -> str:
    return f"gres:{name}"


def host_commands(cluster: Cluster, conversion: Conversion, *, is_past: bool) -> list[Event]:
    """For a replay of the past, every node takes work: its present state says nothing of then."""
    if future := [name for name, node in cluster.nodes.items() if "FUTURE" in node.state]:
        conversion.note(cluster.nodes[future[0]].record.place, f"left out, as FUTURE: {some(future)}")
    nodes = {name: node for name, node in cluster.nodes.items() if "FUTURE" not in node.state}
    events = [event(node.record.place, UpdateInventory, _host(name, node, conversion)) for name, node in nodes.items()]
    closed = [name for name, node in nodes.items() if _CLOSED.search(node.state)]
    busy = [name for name, node in nodes.items() if node.record.values.get("cpualloc", "0") != "0"]
    if closed and is_past:
        conversion.note(nodes[closed[0]].record.place, f"down or drained now, but up in the replay: {some(closed)}")
    if not is_past:
        events += [event(nodes[name].record.place, Drain, {"name": name}) for name in closed]
        if busy:
            conversion.warn(nodes[busy[0]].record.place, f"the jobs that run on {some(busy)} are not adopted")
    return events + _licences(cluster, conversion)


def _host(name: str, node: Node, conversion: Conversion) -> Data:
    record = node.record
    resources: Data = {"cpu": _less(*_cpus(record))}
    if (memory := record.read("realmemory", _whole, "1")) > 1:
        resources["memory"] = _less(memory, record.read("memspeclimit", _whole, "0"))
    else:
        conversion.note(record.place, "states no RealMemory, so its hosts have no memory")
    if disk := record.read("tmpdisk", _whole, "0"):
        resources["disk"] = disk
    others, traits = Counter[str](), [*node.features, *map(partition_trait, node.partitions)]
    for it in node.gres:
        if it.name in SHARES:
            conversion.note(record.place, f"{it.name} adds no GPU; ask for a share of one, such as gpu: 0.25")
        elif it.name != "gpu" and not it.is_consumed:
            traits.append(gres_trait(it.name))
        elif it.name != "gpu" and it.count:
            others[conversion.declare(record.place, it.name)] += it.count
            if it.type:
                conversion.warn(record.place, f"the types of {it.name} are counted together")
    if twice := others.keys() & resources.keys():
        raise BadSource(record.place, f"Gres has {min(twice)}, which the node also states in its own right")
    if lost := [key for key in record.values if key not in _KNOWN_KEYS.split() and not record.is_shown]:
        conversion.warn(record.place, f"not carried over: {', '.join(record.spellings[key] for key in lost)}")
    parts = {"resources": resources | others, "traits": list(dict.fromkeys(traits)), "children": _gpus(node)}
    return without_empty({"name": name} | parts)


def _whole(text: str) -> int:
    if not re.fullmatch(r"\d{1,15}", text, re.A):
        raise ValueError(f"{text!r:.60} is not a whole number in plain digits")
    return int(text)


def _less(total: int, reserved: int) -> int | Data:
    return {"total": total, "reserved": reserved} if reserved else total


def _cpus(record: Record) -> tuple[int, int]:
    """How many the node has, and how many of those are kept for the system."""
    boards, cores, threads = (record.read(key, _whole, "1") for key in ("boards", "corespersocket", "threadspercore"))
    sockets = record.read("socketsperboard" if "socketsperboard" in record.values else "sockets", _whole, "1")
    total = record.read("cputot" if record.is_shown else "cpus", _whole, str(boards * sockets * cores * threads))
    if "cpuefctv" in record.values:
        return total, total - record.read("cpuefctv", _whole)
    per_core = 1 if total == boards * sockets * cores else threads or 1  # CPUs may count cores alone
    listed = record.read("cpuspeclist", lambda text: values.names(f"[{text}]") if text else [])
    kept = len({int(cpu) // per_core for cpu in listed}) or record.read("corespeccount", _whole, "0")
    return total, kept * per_core


def _gpus(node: Node) -> list[Data]:
    """Each has the number of its device file, if all have one."""
    if node.count("gpu") >= limits.PROVIDERS_PER_HOST:
        raise BadSource(node.record.place, f"has {node.count('gpu'):,} GPUs; write a type as gpu:TYPE:COUNT")
    gres = [it for it in node.gres if it.name == "gpu"]
    models = [it.type for it in gres for _ in range(it.count)]
    numbers = [int(match[1]) for it in gres for file in it.files if (match := re.search(r"nvidia(\d{1,9})$", file))]
    if not len(numbers) == len(set(numbers)) == len(models):
        numbers = list(range(len(models)))
    return [
        {"name": f"gpu{number}", "resources": {"gpu": 1}} | ({"labels": {"model": model}} if model else {})
        for number, model in sorted(zip(numbers, models, strict=True))
    ]


def licences_of(cluster: Cluster) -> dict[str, int]:
    """By the name that sacct gives each."""

    def parse(text: str) -> dict[str, int]:
        pairs = (item.replace("*", ":").partition(":") for item in values.items(text))
        return {f"license/{name.lower()}": values.count(count or "1") for name, _, count in pairs}

    return cluster.settings["licenses"].read("licenses", parse) if "licenses" in cluster.settings else {}


def _licences(cluster: Cluster, conversion: Conversion) -> list[Event]:
    if not (licences := licences_of(cluster)):
        return []
    place = cluster.settings["licenses"].place
    if "licenses" in cluster.nodes:
        raise BadSource(place, "a node has the name licenses, which the provider of licences needs")
    resources = {conversion.declare(place, name): count for name, count in licences.items()}
    return [event(place, UpdateInventory, {"name": "licenses", "resources": resources, "shared_with": {}})]
