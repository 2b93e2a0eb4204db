"""The names that Placement and Cyborg share."""

from allotter_services.importers.conversion import Conversion

_MIB_PER_GIB = 1024


def resource_class(place: object, name: str, conversion: Conversion) -> tuple[str, int]:
    """A class as allotter's type, and how many of that type's unit make one of the class's."""
    if name == "DISK_GB":
        return "disk", _MIB_PER_GIB
    return conversion.declare(place, name), 1
