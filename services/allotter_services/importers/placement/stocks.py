"""One provider's inventory of one class, as allotter's amount."""

import math
from fractions import Fraction

from allotter_services.importers.conversion import Conversion, Data, is_device
from allotter_services.importers.openstack import resource_class
from allotter_services.importers.placement.api import UNBOUNDED, Inventory, Provider

_DEFAULTS = {"reserved": 0, "min": 1, "max": UNBOUNDED, "step": 1}


def stock(provider: Provider, class_name: str, conversion: Conversion, *, roomy: bool) -> tuple[str, int | Data]:
    type_name, factor = resource_class(provider.name, class_name, conversion)
    inventory = provider.inventories[class_name]
    if is_device(type_name):
        _warn_of_device_losses(provider.name, class_name, inventory, conversion)
        return type_name, inventory.total
    held = [amounts[class_name] for amounts in provider.held.values() if class_name in amounts]
    if roomy and not _allows(inventory, held):
        return type_name, sum(held) * factor
    if not inventory.allocation_ratio:
        return type_name, 0

    stated = {
        "reserved": inventory.reserved,
        "min": inventory.min_unit,
        "max": inventory.max_unit,
        "step": inventory.step_size,
    }
    fields: Data = {name: amount * factor for name, amount in stated.items() if amount != _DEFAULTS[name]}
    if inventory.allocation_ratio != 1:
        fields["ratio"] = inventory.allocation_ratio
    return type_name, {"total": inventory.total * factor, **fields} if fields else inventory.total * factor


def _allows(inventory: Inventory, held: list[int]) -> bool:
    capacity = math.floor((inventory.total - inventory.reserved) * Fraction(repr(inventory.allocation_ratio)))
    within = (
        inventory.min_unit <= amount <= inventory.max_unit and not amount % inventory.step_size for amount in held
    )
    return sum(held) <= capacity and all(within)


def _warn_of_device_losses(place: str, class_name: str, inventory: Inventory, conversion: Conversion) -> None:
    """Each device is a provider of its own, so nothing bounds how many of them one request takes."""
    binding = {
        "allocation_ratio": inventory.allocation_ratio != 1,
        "min_unit": inventory.min_unit > 1,
        "max_unit": inventory.max_unit < inventory.total,
        "step_size": inventory.step_size > 1,
    }
    for setting, binds in binding.items():
        if binds:
            conversion.warn(place, f"the {setting} of {class_name} has no equivalent for devices")
