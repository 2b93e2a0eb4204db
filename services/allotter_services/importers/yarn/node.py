"""A NodeManager's resources, from node-resources.xml or yarn-site.xml."""

import re

from allotter.commands import UpdateInventory
from allotter_services.importers.conversion import Conversion, Data, number
from allotter_services.importers.sources import BadSource
from allotter_services.importers.yarn.properties import Properties, is_true
from allotter_services.importers.yarn.resource_types import ResourceTypes

_NODE = "yarn.nodemanager."
_BY_TYPE = f"{_NODE}resource-type."
_OLDER_KEYS = {f"{_NODE}resource.memory-mb": "memory-mb", f"{_NODE}resource.cpu-vcores": "vcores"}
_DEFAULTS = {"memory": 8192, "cpu": 8}
_UNSET = "-1"
_DETECTION = f"{_NODE}resource.detect-hardware-capabilities"
_PLUGINS = f"{_NODE}resource-plugins"
_PARTITION = f"{_NODE}node-labels.provider.configured-node-partition"


def convert_node(properties: Properties, types: ResourceTypes, conversion: Conversion) -> None:
    stated = {name: properties[key] for key, name in _OLDER_KEYS.items() if key in properties}
    stated |= {key.removeprefix(_BY_TYPE): setting for key, setting in properties.items() if key.startswith(_BY_TYPE)}
    resources: Data = {}
    for name, setting in stated.items():
        if setting.value != _UNSET:
            ours = types.resolve(setting, name)
            resources[ours] = number(types.amount(setting, name, setting.value, bare_is_base_units=True))
    resources |= _plugin_devices(properties, resources, conversion)
    place = next((setting.place for key, setting in properties.items() if key.startswith(_NODE)), None)
    if place is None or not (resources or conversion.host):
        return
    for name in [name for name in _DEFAULTS if name not in resources]:
        if is_true(properties.get(_DETECTION)):
            conversion.warn(properties[_DETECTION], f"the node detects its {name}, so the host has none; state it")
        else:
            resources[name] = _DEFAULTS[name]
            conversion.note(place, f"the node states no {name}, so it has YARN's default, {_DEFAULTS[name]}")
    traits = properties[_PARTITION].items() if _PARTITION in properties else []
    conversion.add(place, UpdateInventory, name=conversion.host_for(place), resources=resources, traits=traits)


def _plugin_devices(properties: Properties, stated: Data, conversion: Conversion) -> Data:
    """A plugin takes the devices that are listed for it, or else all that it finds."""
    devices: Data = {}
    plugins = properties.get(_PLUGINS)
    for kind in ("gpu", "fpga"):
        allowed = properties.get(f"{_PLUGINS}.{kind}.allowed-{kind}-devices")
        if not (plugins and f"yarn.io/{kind}" in plugins.items()):
            if allowed:
                conversion.note(allowed, f"has no effect, since {_PLUGINS} does not list yarn.io/{kind}")
        elif allowed and allowed.value.lower() != "auto":
            if not all(re.fullmatch(r"\d+(:\d+)?", device) for device in allowed.items()):
                raise BadSource(allowed, "is not auto, or a list of devices such as 0:0,1:1")
            devices[kind] = len(set(allowed.items()))
        elif kind not in stated:
            advice = f"state their number as {_BY_TYPE}yarn.io/{kind}"
            conversion.warn(plugins, f"the plugin finds its own {kind.upper()}s, so the host has none; {advice}")
    if is_true(framework := properties.get(f"{_NODE}pluggable-device-framework.enabled")):
        conversion.warn(framework, f"its plugins find their own devices; state their number as {_BY_TYPE}TYPE")
    return devices
