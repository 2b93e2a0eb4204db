"""Placement's providers as trees: their paths, who shares with whom, and the report of each host."""

import re
from collections import defaultdict
from collections.abc import Iterator

from allotter_services.importers.conversion import Conversion, Data, is_device, without_empty
from allotter_services.importers.openstack import resource_class
from allotter_services.importers.placement.api import Provider
from allotter_services.importers.placement.stocks import stock
from allotter_services.importers.sources import BadSource

_SHARES = "MISC_SHARES_VIA_AGGREGATE"
_DISABLED = "COMPUTE_STATUS_DISABLED"
_FUNCTION_TRAIT = re.compile(r"CUSTOM_FPGA_FUNCTION_(?:ID_)?[A-Z0-9]+_(\w+)")
_UUID = re.compile(r"[0-9A-F]{8}(_[0-9A-F]{4}){3}_[0-9A-F]{12}")


class Forest:
    def __init__(self, providers: list[Provider], conversion: Conversion) -> None:
        self._conversion = conversion
        self.providers = {provider.uuid: provider for provider in providers}
        self._children: dict[str | None, list[Provider]] = defaultdict(list)
        for provider in providers:
            self._children[provider.parent].append(provider)
        self.roots = self._children[None]
        self.paths: dict[str, str] = {}
        self._name_beneath(None, "")
        self.sharing = [root for root in self.roots if _SHARES in root.traits]
        self._aggregates = {
            root.uuid: {aggregate for provider in self._tree(root) for aggregate in provider.aggregates}
            for root in self.roots
        }
        self.root_of = {provider.uuid: root for root in self.roots for provider in self._tree(root)}
        if strays := [provider.name for provider in providers if provider.uuid not in self.root_of]:
            raise BadSource(strays[0], "has a parent that Placement does not list")

    def serves(self, sharing: Provider, root: Provider) -> bool:
        return _SHARES not in root.traits and not self._aggregates[root.uuid].isdisjoint(sharing.aggregates)

    def report(self, root: Provider, *, roomy: bool = False) -> Data:
        """A host's `inventory.update`; if `roomy`, loosened until the allocations on it fit."""
        report = self._supply(root, roomy)
        # A trait for each shared provider, because `where` cannot say "any of these aggregates".
        if _SHARES in root.traits:
            return {**report, "shared_with": {"traits": [f"served-by:{report['name']}"]}}
        served = [f"served-by:{self.paths[sharing.uuid]}" for sharing in self.sharing if self.serves(sharing, root)]
        return {**report, "traits": report.get("traits", []) + served}

    def devices(self, provider: Provider, class_name: str) -> list[str]:
        """The paths that device shorthand gives to an inventory of devices."""
        path, count = self.paths[provider.uuid], provider.inventories[class_name].total
        type_name, _ = resource_class(path, class_name, self._conversion)
        return [path] if provider.parent and count == 1 else [f"{path}/{type_name}{index}" for index in range(count)]

    def disabled_paths(self) -> Iterator[str]:
        """Disabled hosts, and reserved devices: taken to be the last ones."""
        for provider in self.providers.values():
            if _DISABLED in provider.traits:
                yield self.paths[provider.uuid]
            for class_name, inventory in provider.inventories.items():
                if is_device(resource_class(provider.name, class_name, self._conversion)[0]):
                    yield from self.devices(provider, class_name)[max(inventory.total - inventory.reserved, 0) :]

    def _name_beneath(self, parent: str | None, prefix: str) -> None:
        taken = set()
        for provider in self._children[parent]:
            name = provider.name.replace("/", "_")
            self.paths[provider.uuid] = prefix + (f"{name}_{provider.uuid}" if name in taken else name)
            taken.add(name)
            self._name_beneath(provider.uuid, f"{self.paths[provider.uuid]}/")

    def _tree(self, top: Provider) -> Iterator[Provider]:
        yield top
        for child in self._children[top.uuid]:
            yield from self._tree(child)

    def _supply(self, provider: Provider, roomy: bool) -> Data:
        path = self.paths[provider.uuid]
        if provider.parent and _SHARES in provider.traits:
            self._conversion.warn(path, f"{_SHARES} has no equivalent on a child, which serves only its own host")
        resources: Data = {}
        for class_name in provider.inventories:
            type_name, amount = stock(provider, class_name, self._conversion, roomy=roomy)
            if type_name in resources:
                raise BadSource(path, f"has two classes that both mean {type_name}")
            resources[type_name] = amount
        fields = {
            "name": path.rpartition("/")[2],
            "resources": resources,
            "traits": provider.traits + [f"aggregate:{uuid}" for uuid in provider.aggregates],
            "function": _loaded_function(provider) if any(map(is_device, resources)) else None,
            "children": [self._supply(child, roomy) for child in self._children[provider.uuid]],
        }
        return without_empty(fields)


def _loaded_function(provider: Provider) -> str | None:
    """Spelt as a device profile's `accel:function_id` is, which a trait holds in capitals and underscores."""
    function = next((match[1] for trait in provider.traits if (match := _FUNCTION_TRAIT.fullmatch(trait))), None)
    return function.lower().replace("_", "-") if function and _UUID.fullmatch(function) else function
