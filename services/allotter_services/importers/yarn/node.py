"""A NodeManager's resources, from node-resources.xml or yarn-site.xml."""

import re

from allotter.commands import UpdateInventory
from allotter_services.importers.conversion import Conversion, Data, number
from allotter_services.importers.yarn.properties import Properties
from allotter_services.importers.yarn.resource_types import ResourceTypes

_BY_TYPE = "yarn.nodemanager.resource-type."
_OLDER_KEYS = {"yarn.nodemanager.resource.memory-mb": "memory-mb", "yarn.nodemanager.resource.cpu-vcores": "vcores"}
_DETECTED = "-1"
_PARTITION = "yarn.nodemanager.node-labels.provider.configured-node-partition"
_DEVICE_PLUGIN = re.compile(r"yarn\.nodemanager\.resource-plugins\.\w+\.allowed-\w+-devices")


def convert_node(properties: Properties, types: ResourceTypes, conversion: Conversion) -> None:
    stated = {name: properties[key] for key, name in _OLDER_KEYS.items() if key in properties}
    stated |= {key.removeprefix(_BY_TYPE): setting for key, setting in properties.items() if key.startswith(_BY_TYPE)}
    stated = {name: setting for name, setting in stated.items() if setting.value != _DETECTED}
    if not stated:
        return
    resources: Data = {}
    for name, setting in stated.items():
        ours = types.resolve(setting, name)
        resources[ours] = number(types.amount(setting, name, setting.value, bare_is_base_units=True))
    place = next(iter(stated.values())).place
    if missing := [name for name in ("memory", "cpu") if name not in resources]:
        conversion.note(place, f"the node states no {' and no '.join(missing)}, so the host has none")
    for setting in properties.values():
        if _DEVICE_PLUGIN.fullmatch(setting.name):
            conversion.warn(setting, f"devices are not discovered; state their number as {_BY_TYPE}TYPE")
    traits = properties[_PARTITION].items() if _PARTITION in properties else []
    conversion.add(place, UpdateInventory, name=conversion.host_for(place), resources=resources, traits=traits)
