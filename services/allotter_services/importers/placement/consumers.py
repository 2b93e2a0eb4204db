"""A consumer's allocations as one adopted allocation, with a member on each host that it uses."""

from collections import defaultdict

from allotter_services.importers.conversion import Conversion, Data, is_device
from allotter_services.importers.openstack import resource_class
from allotter_services.importers.placement.api import Consumer, Provider
from allotter_services.importers.placement.trees import Forest


def adoption(consumer: Consumer, forest: Forest, conversion: Conversion) -> Data | None:
    roots = {forest.root_of[uuid].uuid: forest.root_of[uuid] for uuid in consumer.held}
    hosts = [root for root in roots.values() if root not in forest.sharing]
    members: dict[str, list[Data]] = defaultdict(list)
    for uuid in consumer.held:
        host = root = forest.root_of[uuid]
        if root in forest.sharing:
            # A claim on a shared provider belongs to a member on a host that it serves.
            host = next((host for host in (*hosts, *forest.roots) if forest.serves(root, host)), root)
            if host is root:
                conversion.warn(consumer.uuid, f"{root.name} serves no host, so what is held of it is left out")
                continue
        for claim in _claims(consumer, forest.providers[uuid], forest, conversion):
            members[forest.paths[host.uuid]].append(claim)
    if not members:
        return None
    return {
        "name": consumer.uuid,
        "user": consumer.user,
        "metadata": {"project_id": consumer.project} if consumer.project else None,
        "members": [{"host": host, "claims": claims} for host, claims in members.items()],
    }


def _claims(consumer: Consumer, provider: Provider, forest: Forest, conversion: Conversion) -> list[Data]:
    by_path: dict[str, Data] = defaultdict(dict)
    for class_name, amount in consumer.held[provider.uuid].items():
        type_name, factor = resource_class(provider.name, class_name, conversion)
        if class_name not in provider.inventories:
            conversion.warn(consumer.uuid, f"{provider.name} has no {class_name}, so what is held of it is left out")
        elif not is_device(type_name):
            by_path[forest.paths[provider.uuid]][type_name] = amount * factor
        else:
            # Placement only counts devices, so consumers get them in order.
            before = sum(held.get(class_name, 0) for other, held in provider.held.items() if other < consumer.uuid)
            devices = forest.devices(provider, class_name)[before : before + amount]
            if len(devices) < amount:
                conversion.warn(
                    consumer.uuid, f"holds {amount} {class_name} of {provider.name}, and gets {len(devices)}"
                )
            for path in devices:
                by_path[path][type_name] = 1
    return [{"provider": path, "resources": resources} for path, resources in by_path.items()]
