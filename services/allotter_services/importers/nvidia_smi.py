"""The output of `nvidia-smi --query-gpu=... --format=csv`, as a host with its GPUs."""

import re
from fractions import Fraction

from allotter.amounts import UNITS
from allotter.commands import UpdateInventory
from allotter_services.importers.conversion import Conversion, Data, number
from allotter_services.importers.sources import BadSource, Source
from allotter_services.importers.tables import Row, read_table

_IDENTIFYING = {"index", "uuid", "name", "pci.bus_id", "memory.total"}
_OTHER_SPELLINGS = {"gpu_uuid": "uuid", "gpu_name": "name", "gpu_bus_id": "pci.bus_id"}
_LABELS = {"name": "model", "compute_cap": "compute_capability", "driver_version": "driver_version"}
_COLUMN = re.compile(r"(.*?)_?(?:\[(.*)\])?")
_MEMORY = re.compile(r"(\d{1,12}(?:\.\d{1,2})?)\s*([MG]iB)?", re.A | re.I)
_UNKNOWN = re.compile(r"\[.*\]|N/A|ERR!|", re.I)
_FAILED = re.compile(r"\[?(GPU is lost|GPU requires reset|Unknown Error)\]?|ERR!", re.I)
_HARMLESS = {"mig.mode.current": "disabled", "compute_mode": "default"}


def gpu_provider(name: str, memory: Fraction | None, labels: dict[str, str]) -> Data:
    """An NVIDIA GPU with its memory in MiB, as both this importer and the agent report it."""
    resources = {"gpu": 1, "gpu_memory": number(memory)} if memory else {"gpu": 1}
    return {"name": name, "resources": resources, "labels": {"gpu_vendor": "nvidia", **labels}}


def convert(sources: list[Source], conversion: Conversion) -> None:
    if len(sources) > 1:
        raise BadSource(sources[1].name, "a file describes one host, so import each with its own --host")
    source = sources[0]
    rows = read_table(
        source,
        lambda columns: any(_field(column)[0] in _IDENTIFYING for column in columns),
        "fields such as index, uuid, name, memory.total [MiB]; run nvidia-smi with --format=csv, without noheader",
    )
    if not rows:
        raise BadSource(source.name, "lists no GPU")
    gpus: dict[str, Data] = {}
    for position, row in enumerate(rows):
        gpu = _gpu(row, position, conversion)
        if gpu["name"] in gpus:
            conversion.note(source.name, f"{gpu['name']} is listed more than once, and its last row counts")
        gpus[gpu["name"]] = gpu
    conversion.note(source.name, "states no cpu and no memory; add them, or run allotter agent on the host")
    conversion.add(source.name, UpdateInventory, name=conversion.host_for(source.name), children=list(gpus.values()))


def _field(column: str) -> tuple[str, str | None]:
    """A column's field, and the unit in brackets after it."""
    match = _COLUMN.fullmatch(column)
    return (_OTHER_SPELLINGS.get(match[1], match[1]), match[2]) if match else (column, None)


def _gpu(row: Row, position: int, conversion: Conversion) -> Data:
    known = {_field(column)[0]: text for column, text in row.cells.items() if not _UNKNOWN.fullmatch(text)}
    by_place = known.get("pci.bus_id") if "index" not in known else f"gpu{row.whole_number('index')}"
    name = known.get("uuid") or by_place or f"gpu{position}"
    memory = _memory(row)
    if memory is None:
        conversion.note(row.place, f"{name} states no memory.total, so it has no gpu_memory")
    for field, harmless in _HARMLESS.items():
        if known.get(field, harmless).lower() != harmless:
            conversion.warn(row.place, f"{field} is {known[field]}, which has no equivalent: {name} is one plain GPU")
    gpu = gpu_provider(name, memory, {label: known[field] for field, label in _LABELS.items() if field in known})
    return {**gpu, "healthy": False} if any(map(_FAILED.fullmatch, row.cells.values())) else gpu


def _memory(row: Row) -> Fraction | None:
    column = next((column for column in row.cells if _field(column)[0] == "memory.total"), None)
    if column is None or _UNKNOWN.fullmatch(text := row.cells[column]):
        return None
    match = _MEMORY.fullmatch(text)
    unit = ((match and match[2]) or _field(column)[1] or "MiB").lower()
    if not match or unit not in ("mib", "gib"):
        raise BadSource(row.place, f"memory.total is {text!r:.60}; write plain digits in MiB, such as 16384 MiB")
    return Fraction(match[1]) * UNITS[unit[:2].capitalize()] / UNITS["Mi"]
