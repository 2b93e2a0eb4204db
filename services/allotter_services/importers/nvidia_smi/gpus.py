"""An NVIDIA GPU as a provider, as both this importer and the agent report it."""

import re
from fractions import Fraction

from allotter_services.importers.conversion import Conversion, Data, number, without_empty
from allotter_services.importers.nvidia_smi.readings import Reading
from allotter_services.importers.sources import BadSource

_LABELS = {"name": "model", "compute_cap": "compute_capability", "driver_version": "driver_version"}
_MEMORY = re.compile(r"(\d{1,12}(?:\.\d{1,2})?)\s*([MG]iB)?", re.A | re.I)
_SOUND = {
    "gpu_recovery_action": ("none",),
    "reset_status.reset_required": ("no",),
    "reset_status.drain_and_reset_recommended": ("no",),
    "remapped_rows.failure": ("no", "0"),
}


def gpu_provider(name: str, memory: Fraction | None, labels: dict[str, str]) -> Data:
    """`memory` is in MiB."""
    resources = {"gpu": 1, "gpu_memory": number(memory)} if memory else {"gpu": 1}
    return {"name": name, "resources": resources, "labels": {"gpu_vendor": "nvidia", **labels}}


def in_mig_mode(provider: Data, instances: dict[str, dict[str, str]]) -> Data:
    """The GPU with a `vgpu` for each instance, which is given as its name and labels."""
    # A `min` above the total lets no one claim the card, while its instances still count against `gpu` quotas.
    resources = {name: {"total": total, "min": 2 * total} for name, total in provider["resources"].items()}
    children = [{"name": name, "resources": {"vgpu": 1}, "labels": labels} for name, labels in instances.items()]
    return {**provider, "resources": resources, "children": children}


def provider_of(reading: Reading, position: int, conversion: Conversion) -> Data:
    known, place = reading.fields, reading.place
    by_place = f"gpu{known['index']}" if "index" in known else known.get("pci.bus_id")
    name = known.get("uuid") or by_place or f"gpu{position}"
    if (memory := _memory(known, place)) is None:
        conversion.note(place, f"{name} states no memory.total, so it has no gpu_memory")
    gpu = gpu_provider(name, memory, {label: known[field] for field, label in _LABELS.items() if field in known})
    if (mode := known.get("compute_mode", "default")).lower() != "default":
        conversion.warn(place, f"compute_mode is {mode}, which has no equivalent: {name} is one plain GPU")
    if known.get("mig.mode.current", "").lower() == "enabled" or reading.instances:
        if reading.instances is None:
            conversion.warn(place, f"mig.mode.current is Enabled, so {name} takes no work; -q -x lists its instances")
        elif not reading.instances:
            conversion.note(place, f"{name} is in MIG mode with no instances, so it takes no work")
        instances = {
            f"mig{instance.get('index', at)}": without_empty({"mig_memory": instance.get("memory.total")})
            for at, instance in enumerate(reading.instances or ())
        }
        gpu = in_mig_mode(gpu, instances)
    faults = [
        f"{field} is {known[field]}"
        for field, sound in _SOUND.items()
        if known.get(field, sound[0]).lower() not in sound
    ]
    if faults or reading.failed:
        conversion.note(place, f"{name} is unhealthy: {', '.join(faults) or 'it is lost, or needs a reset'}")
        return {**gpu, "healthy": False}
    return gpu


def _memory(known: dict[str, str], place: str) -> Fraction | None:
    if (text := known.get("memory.total")) is None:
        return None
    if not (match := _MEMORY.fullmatch(text)):
        raise BadSource(place, f"memory.total is {text!r:.60}; write plain digits in MiB, such as 16384 MiB")
    return Fraction(match[1]) * (1024 if (match[2] or "").lower() == "gib" else 1)
