"""What nvidia-smi says of each GPU, from its CSV or its XML, as pasted from a terminal."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lxml import etree

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.markup import place_of, read_xml
from allotter_services.importers.sources import BadSource, Source
from allotter_services.importers.tables import Row, read_table

_IDENTIFYING = {"index", "uuid", "name", "pci.bus_id", "memory.total"}
_OTHER_SPELLINGS = {"gpu_uuid": "uuid", "gpu_name": "name", "gpu_bus_id": "pci.bus_id", "gpu_serial": "serial"}
_HOST_COLUMN = re.compile(r"(host|node|server|machine|box|computer|instance)(_?name|_id)?|fqdn|ip")
_COLUMN = re.compile(r"(.*?)_?(?:\[(.*)\])?")
_XML_PATHS = {
    "uuid": "uuid",
    "name": "product_name",
    "memory.total": "fb_memory_usage/total",
    "mig.mode.current": "mig_mode/current_mig",
    "compute_mode": "compute_mode",
    "gpu_recovery_action": "gpu_recovery_action",
    "reset_status.reset_required": "gpu_reset_status/reset_required",
    "reset_status.drain_and_reset_recommended": "gpu_reset_status/drain_and_reset_recommended",
    "remapped_rows.failure": "remapped_rows/remapped_row_failure",
}

_UNKNOWN = re.compile(r"\[.*\]|N/A|ERR!|Not Supported|Insufficient Permissions|Requested functionality .*|", re.I)
_FAILED = re.compile(r"\[?(GPU is lost|GPU requires reset|Unknown Error)\]?|ERR!", re.I)
_TROUBLE = re.compile(r"Unable to determine the device handle|WARNING: |Reboot the system to recover")
_NO_DRIVER = re.compile(
    r"NVIDIA-SMI has failed|Failed to initialize NVML|No devices were found|command not found", re.I
)
_LOOP = re.compile(r"^.{0,200}nvidia-smi\b.{0,1000}\s(-l|-lms|--loop|--loop-ms)[\s=]*\d*(\s|$)", re.M)
_HOST_PREFIX = re.compile(r"^([\w.-]+): +(?=\S)")  # as pdsh and clush write before each line
_COMMENT = re.compile(r'\s*#(?!"?\s*[,;\t])')  # but `#` may head a column
_XML_WRAPPER = re.compile(r"<\?xml[^>]*>|<!DOCTYPE[^>]*>")


@dataclass(slots=True)
class Reading:
    """One GPU at one moment. `fields` holds what is known, by the names that `--query-gpu` takes."""

    place: str
    fields: dict[str, str]
    run: int  # which of the outputs joined in the file
    failed: bool
    host: str = ""
    in_loop: bool = False
    instances: list[dict[str, str]] | None = None  # MIG's, which only the XML lists


def readings_in(source: Source, conversion: Conversion) -> list[Reading]:
    lines = source.without_prompts("nvidia-smi").lines()
    for number, line in enumerate(lines, 1):
        if _NO_DRIVER.search(line):
            raise BadSource(source.at(number), f"nvidia-smi listed nothing: {line.strip():.200}")
        if _TROUBLE.search(line):
            conversion.warn(source.at(number), f"a GPU may be missing or faulty: {line.strip():.200}")
            lines[number - 1] = "\n"
    read = _from_xml if any("<nvidia_smi_log" in line for line in lines) else _from_csv
    readings = list(read(source.name, lines))
    if not readings:
        raise BadSource(source.name, "lists no GPU")
    if _LOOP.search(source.text()):
        for reading in readings:
            reading.in_loop = True
    return readings


def _from_csv(name: str, lines: list[str]) -> Iterator[Reading]:
    lines = ["\n" if _COMMENT.match(line) else line for line in lines]
    prefixed = all(_HOST_PREFIX.match(line) for line in lines if line.strip())
    if prefixed:
        lines = [_with_host_column(line) for line in lines]
    expected = "--query-gpu=index,uuid,name,memory.total --format=csv, without noheader; or -q -x"
    for row in read_table(Source(name, "".join(lines).encode()), _is_header, f"the output of nvidia-smi {expected}"):
        cells = dict(_field(column, text) for column, text in row.cells.items())
        if not _UNKNOWN.fullmatch(cells.get("index", "")):
            cells["index"] = str(Row(row.place, cells).whole_number("index"))
        host = next((row.text(column) for column in row.cells if _HOST_COLUMN.fullmatch(column)), "")
        yield Reading(row.place, _known(cells), row.table, any(map(_FAILED.fullmatch, row.cells.values())), host)


def _with_host_column(line: str) -> str:
    is_header = _is_header([cell.strip().replace(" ", "_") for cell in line.partition(": ")[2].split(",")])
    return _HOST_PREFIX.sub("host, " if is_header else r"\1, ", line)


def _is_header(columns: list[str]) -> bool:
    return any(_field(column, "")[0] in _IDENTIFYING for column in columns)


def _field(column: str, text: str) -> tuple[str, str]:
    """A column's field, and its value with any unit that the column gives in brackets."""
    match = _COLUMN.fullmatch(column[:200])
    name, unit = match.groups() if match else (column, None)
    return _OTHER_SPELLINGS.get(name, name), f"{text} {unit.replace('_', '')}" if unit and text[-1:].isdigit() else text


def _known(fields: dict[str, str]) -> dict[str, str]:
    return {name: text for name, text in fields.items() if not (_UNKNOWN.fullmatch(text) or _FAILED.fullmatch(text))}


def _from_xml(name: str, lines: list[str]) -> Iterator[Reading]:
    """A loop prints one document after another, so they are read as the children of one."""
    text = _XML_WRAPPER.sub(lambda found: "\n" * found[0].count("\n"), "".join(lines))
    source = Source(name, f"<logs>{text}</logs>".encode())
    for run, log in enumerate(read_xml(source).iter("nvidia_smi_log")):
        for gpu in log.iterchildren("gpu"):
            fields = {name: _text(gpu, path) for name, path in _XML_PATHS.items()}
            failed = any(map(_FAILED.fullmatch, fields.values())) or any(
                "requires reset" in str(text) or "is lost" in str(text) for text in gpu.itertext()
            )
            fields |= {"pci.bus_id": gpu.get("id", ""), "count": _text(log, "attached_gpus")}
            fields["driver_version"] = _text(log, "driver_version")
            instances = [
                _known({"index": _text(instance, "index"), "memory.total": _text(instance, "fb_memory_usage/total")})
                for instance in gpu.iterfind("mig_devices/mig_device")
            ]
            yield Reading(place_of(source, gpu), _known(fields), run, failed, instances=instances)


def _text(element: etree._Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
