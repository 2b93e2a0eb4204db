"""Tells several samples of one GPU from several GPUs, and refuses a file where that would be a guess."""

import re
from collections import defaultdict

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.nvidia_smi.readings import Reading
from allotter_services.importers.sources import BadSource

_IDENTITIES = ("uuid", "serial")  # of one card in the world
_SLOTS = ("index", "pci.bus_id")  # of one card in its host
_CHANGING = re.compile(r"timestamp|pstate|memory\.(used|free)|(utilization|temperature|power\.draw|clocks|fan).*")
_ADVICE = "add uuid to --query-gpu, and give each host a file or a hostname column"


def one_of_each(readings: list[Reading], conversion: Conversion) -> list[Reading]:
    """The last reading of each GPU of one host."""
    if any(name in reading.fields for reading in readings for name in (*_IDENTITIES, *_SLOTS)):
        gpus = _by_identity(readings)
    else:
        _check_distinct(readings)
        gpus = readings
    if len(gpus) < len(readings):
        conversion.note(readings[-1].place, "a GPU is listed more than once, and its last reading counts")
    count = readings[-1].fields.get("count", "")
    if re.fullmatch(r"[0-9]{1,9}", count) and int(count) > len(gpus):
        conversion.warn(readings[-1].place, f"the host has {count} GPUs, and only {len(gpus)} are listed")
    return gpus


def _by_identity(readings: list[Reading]) -> list[Reading]:
    gpus: list[Reading] = []
    numbers: dict[tuple[str, str], int] = {}
    runs: dict[int, set[int]] = defaultdict(set)
    for reading in readings:
        keys = [(name, reading.fields[name]) for name in ("uuid", *_SLOTS) if name in reading.fields]
        keys = keys or [("serial", reading.fields.get("serial", reading.place))]
        number = next((numbers[key] for key in keys if key in numbers), len(gpus))
        if number == len(gpus):
            gpus.append(reading)
        else:
            _check_same(gpus[number], reading)
            reading.fields = _identifying(gpus[number]) | reading.fields  # a GPU that fails stops giving these
            gpus[number] = reading
        numbers |= dict.fromkeys(keys, number)
        runs[reading.run].add(number)
    # With no index, only the GPUs that two outputs share show them to be of one host.
    has_index = all("index" in gpu.fields for gpu in gpus)
    if not (readings[0].host or has_index) and not set.intersection(*runs.values()):
        raise BadSource(readings[-1].place, f"the file joins outputs that may be of several hosts; {_ADVICE}")
    return gpus


def _identifying(reading: Reading) -> dict[str, str]:
    return {name: reading.fields[name] for name in (*_IDENTITIES, *_SLOTS) if name in reading.fields}


def _check_same(earlier: Reading, later: Reading) -> None:
    for name in (*_IDENTITIES, "pci.bus_id", "name", "memory.total"):
        if name in earlier.fields and later.fields.get(name, earlier.fields[name]) != earlier.fields[name]:
            cause = f"has the place of the GPU at {earlier.place} but another {name}, as if of another host"
            raise BadSource(later.place, f"{cause}; {_ADVICE}")
    is_sample = later.in_loop or ("timestamp" in later.fields and later.run == earlier.run)
    if not (later.host or is_sample or any(name in earlier.fields for name in _IDENTITIES)):
        raise BadSource(later.place, f"may be another sample of the GPU at {earlier.place}, or another host; {_ADVICE}")


def _check_distinct(readings: list[Reading]) -> None:
    """With nothing to tell GPUs by, a row is a GPU unless the file looks like a series."""
    first, last = readings[0], readings[-1]
    models = {(reading.fields.get("name"), reading.fields.get("memory.total")) for reading in readings}
    is_series = first.in_loop or "count" in first.fields or any(map(_CHANGING.fullmatch, first.fields))
    is_whole = first.fields.get("count") == str(len(readings))
    if first.run != last.run or (is_series and len(models) < len(readings) and not is_whole):
        raise BadSource(
            last.place, f"it is ambiguous whether these rows are several GPUs or several samples; {_ADVICE}"
        )
