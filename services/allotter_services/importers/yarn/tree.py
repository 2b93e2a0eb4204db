"""The capacity scheduler's queues as they are written: each with its settings, capacity and maximum."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from allotter import limits
from allotter_services.importers.conversion import Conversion, number
from allotter_services.importers.sources import BadSource
from allotter_services.importers.yarn.properties import Properties, Property
from allotter_services.importers.yarn.resource_types import NUMBER, ResourceTypes

PREFIX = "yarn.scheduler.capacity."
_RELATIVE = re.compile(rf"({NUMBER})\s*([%w]?)", re.A)
_NO_MAXIMUM = re.compile(r"-1(\.0*)?")

Mode = Literal["", "%", "w"]  # absolute, percent or weight: the suffix that both systems write


class Share(NamedTuple):
    value: Fraction
    mode: Mode

    def written(self) -> int | float | str:
        return f"{float(self.value):.9f}".rstrip("0").rstrip(".") + self.mode if self.mode else number(self.value)


ALL = Share(Fraction(100), "%")


@dataclass
class Queue:
    path: str
    place: str
    children: list["Queue"] = field(default_factory=list)
    settings: Properties = field(default_factory=dict)  # by the part of the key after the path
    capacity: dict[str, Share] = field(default_factory=dict)
    maximum: dict[str, Share] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def walk(self) -> Iterator["Queue"]:
        yield self
        for child in self.children:
            yield from child.walk()


def is_legacy(properties: Properties) -> bool:
    mode = properties.get(f"{PREFIX}legacy-queue-mode.enabled")
    return mode is None or mode.value.lower() != "false"


def read_tree(properties: Properties, types: ResourceTypes, conversion: Conversion) -> Queue | None:
    settings = [setting for setting in properties.values() if setting.name.startswith(PREFIX)]
    if not any(setting.name.startswith(f"{PREFIX}root.") for setting in settings):
        return None
    root = _listed("root", settings[0].place, properties)
    if not root.children:
        raise BadSource(root.place, f"{PREFIX}root.queues is not set, so there is no queue")
    queues = {queue.path: queue for queue in root.walk()}
    for setting in settings:
        _attach(setting, queues, conversion)

    stated = [
        (shares, queue.settings[key])
        for queue in list(root.walk())[1:]
        for shares, key in ((queue.capacity, "capacity"), (queue.maximum, "maximum-capacity"))
        if key in queue.settings and not _NO_MAXIMUM.fullmatch(queue.settings[key].value)
    ]
    # Vectors go first: they may bring in types, and a plain percentage is of every type that counts.
    for shares, setting in sorted(stated, key=lambda pair: not pair[1].value.startswith("[")):
        shares.update(_shares(setting, types))
        if uncounted := [name for name, share in shares.items() if share.value and name not in types.counted]:
            conversion.warn(setting, f"YARN's default calculator ignores {' and '.join(uncounted)}; here it binds")
    if types.counted != types.names:
        conversion.note(root.place, "percentages and weights are of memory alone, as under YARN's default calculator")
    return root


def _listed(path: str, place: str, properties: Properties) -> Queue:
    listing = properties.get(f"{PREFIX}{path}.queues")
    if listing is None:
        return Queue(path, place)
    names = listing.items()
    if path.count(".") >= limits.TREE_DEPTH:
        raise BadSource(listing, f"queues nest at most {limits.TREE_DEPTH} deep")
    if len(set(names)) < len(names) or any("." in name for name in names):
        raise BadSource(listing, "each queue is listed once, by a name with no '.'")
    return Queue(path, place, [_listed(f"{path}.{name}", listing.place, properties) for name in names])


def _attach(setting: Property, queues: dict[str, Queue], conversion: Conversion) -> None:
    """Give a setting to the deepest queue that its key starts with. Root also takes the scheduler's own."""
    key = setting.name.removeprefix(PREFIX)
    parts = key.split(".", limits.TREE_DEPTH + 1)
    paths = (".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1))
    path = next((path for path in paths if path in queues), "root")
    suffix = key.removeprefix(f"{path}.")
    if re.fullmatch(r"(?!accessible-node-labels|leaf-queue-template|auto-queue-creation).+\.capacity", suffix):
        conversion.note(
            setting.place, f"{key.removesuffix('.capacity')} is not listed by its parent, so it is no queue"
        )
    queues[path].settings[suffix] = setting


def _shares(setting: Property, types: ResourceTypes) -> dict[str, Share]:
    if not (setting.value.startswith("[") and setting.value.endswith("]")):
        return dict.fromkeys(types.counted, _relative(setting, setting.value))
    shares = {}
    for entry in filter(str.strip, setting.value[1:-1].split(",")):
        name, equals, text = (part.strip() for part in entry.partition("="))
        if not equals:
            raise BadSource(setting, f"{entry.strip()!r:.60} is not TYPE=AMOUNT")
        ours = types.resolve(setting, name)
        is_relative = text.endswith(("%", "w"))
        shares[ours] = _relative(setting, text) if is_relative else Share(types.amount(setting, name, text), "")
    return shares


def _relative(setting: Property, text: str) -> Share:
    match = _RELATIVE.fullmatch(text)
    if not match:
        raise BadSource(setting, "is not a percentage (40), a weight (2w) or a vector ([memory=10240,vcores=12])")
    share = Share(Fraction(match[1]), "w" if match[2] == "w" else "%")
    if share.mode == "%" and share.value > 100:
        raise BadSource(setting, "a percentage is at most 100")
    return share
