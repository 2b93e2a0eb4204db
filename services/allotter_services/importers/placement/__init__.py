"""A live OpenStack Placement: its provider trees as hosts, and its allocations as adopted work."""

from allotter.commands import Adopt, Drain, UpdateInventory
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.placement.api import read_placement
from allotter_services.importers.placement.consumers import adoption
from allotter_services.importers.placement.trees import Forest


def convert(url: str, token: str | None, conversion: Conversion) -> None:
    providers, consumers = read_placement(url, token)
    forest = Forest(providers, conversion)
    reports = {root.uuid: (forest.report(root, roomy=True), forest.report(root)) for root in forest.roots}

    # Adopted work must fit, but Placement lets an inventory shrink or tighten beneath its allocations. So does
    # allotter: such a host is reported twice, first with room for what it holds.
    for roomy, _ in reports.values():
        conversion.add(roomy["name"], UpdateInventory, **roomy)
    for consumer in consumers:
        if adopted := adoption(consumer, forest, conversion):
            conversion.add(f"the consumer {consumer.uuid}", Adopt, **adopted)
    for roomy, actual in reports.values():
        if actual != roomy:
            conversion.note(actual["name"], "holds allocations that its inventory would no longer allow")
            conversion.add(actual["name"], UpdateInventory, **actual)
    for path in forest.disabled_paths():
        conversion.add(path, Drain, name=path)
