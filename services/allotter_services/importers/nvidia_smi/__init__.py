"""The output of `nvidia-smi --query-gpu=... --format=csv` or `nvidia-smi -q -x`, as hosts with their GPUs."""

from collections import defaultdict

from allotter.commands import UpdateInventory
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.nvidia_smi.gpus import gpu_provider, in_mig_mode, provider_of
from allotter_services.importers.nvidia_smi.readings import Reading, readings_in
from allotter_services.importers.nvidia_smi.samples import one_of_each
from allotter_services.importers.sources import BadSource, Source

__all__ = ["convert", "gpu_provider", "in_mig_mode"]


def convert(sources: list[Source], conversion: Conversion) -> None:
    by_host: dict[str, list[Reading]] = defaultdict(list)
    for source in sources:
        for reading in readings_in(source, conversion):
            if not reading.host and len(sources) > 1:
                raise BadSource(source.name, "names no host, so import each file with its own --host")
            by_host[reading.host or conversion.host_for(source.name)].append(reading)
    if conversion.host and list(by_host) != [conversion.host]:
        conversion.note(sources[0].name, "names its hosts, so --host is not used")
    conversion.note(sources[0].name, "states no cpu and no memory; add them, or run allotter agent on the host")
    for host, readings in by_host.items():
        gpus = one_of_each(readings, conversion)
        children = [provider_of(reading, position, conversion) for position, reading in enumerate(gpus)]
        conversion.add(readings[0].place, UpdateInventory, name=host, children=children)
