"""Generic resources, as a node's `Gres` lists them and as gres.conf details them."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.slurm import values
from allotter_services.importers.slurm.records import Record

SHARES = ("shard", "mps")  # these divide a node's GPUs, and add none


@dataclass(frozen=True, slots=True)
class Gres:
    name: str
    type: str
    count: int
    is_consumed: bool = True
    files: tuple[str, ...] = ()


def listed(text: str) -> list[Gres]:
    """Of `name[:type][:no_consume][:count]`, each perhaps followed by its sockets in brackets."""
    found = []
    for item in values.items(text):
        name, *rest = re.sub(r"\([^()]*\)$", "", item).split(":")
        count = values.count(rest.pop()) if rest and values.is_count(rest[-1]) else 1
        types = [part for part in rest if part.lower() not in ("no_consume", "(null)")]
        if len(types) > 1 or not re.fullmatch(r"[\w.+-]+", name):
            raise ValueError(f"{item!r:.60} is not of the form name[:type]:count")
        found.append(Gres(name.lower(), "".join(types), count, "no_consume" not in map(str.lower, rest)))
    return found


def detailed(line: Record) -> Gres:
    """Of a line of gres.conf. `MultipleFiles` are those of one device."""
    files = tuple(line.read("file", values.names))
    count = line.read("count", values.count, str(len(files) or 1))
    return Gres(line.values["name"].lower(), line.values.get("type", ""), count, files=files)


def merged(node: Record, details: list[Gres], conversion: Conversion) -> list[Gres]:
    """slurm.conf says how many GPUs a node has. gres.conf adds their types and files, where it agrees."""
    stated = node.read("gres", listed)
    gpus, described = ([it for it in gres if it.name == "gpu"] for gres in (stated, details))
    if not (gpus and described):
        return stated
    if len(gpus) == 1 and gpus[0].type:  # its type may be a part of theirs, or they may have none
        described = [
            replace(it, type=gpus[0].type) if gpus[0].type.lower() in it.type.lower() or not it.type else it
            for it in described
        ]
    is_typed = any(it.type for it in gpus)
    if _totals(gpus, is_typed) != _totals(described, is_typed):
        conversion.warn(node.place, "gres.conf gives other GPUs than Gres does, and is not used for these nodes")
        return stated
    return described + [it for it in stated if it.name != "gpu"]


def _totals(gpus: list[Gres], by_type: bool) -> Counter[str]:
    totals = Counter[str]()
    for it in gpus:
        totals[it.type.lower() if by_type else ""] += it.count
    return totals
