"""Hadoop's configuration files: `<property>` elements, each with a name and a value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lxml import etree

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.markup import place_of, read_xml
from allotter_services.importers.sources import BadSource, Source

_VARIABLE = re.compile(r"\$\{([^}$\s]+)\}")
_MOST_SUBSTITUTIONS = 20  # as in Hadoop; it also ends a loop of references
_INCLUDE = "{http://www.w3.org/2001/XInclude}include"


@dataclass(frozen=True)
class Property:
    name: str
    value: str  # trimmed, so the single space that means "none" is empty
    place: str

    def __str__(self) -> str:
        return f"{self.place}: {self.name}={self.value:.200}"

    def items(self) -> list[str]:
        return [item.strip() for item in self.value.split(",") if item.strip()]


Properties = dict[str, Property]


def is_true(setting: Property | None) -> bool:
    return setting is not None and setting.value.lower() == "true"


def read_properties(sources: list[Source], conversion: Conversion) -> Properties:
    """The properties that are set. Of two with one name the last wins, and an empty value unsets."""
    properties: Properties = {}
    for source in sources:
        found = {name: (value, place) for name, value, place in _read_file(source, conversion)}
        if not any(name.startswith("yarn.") for name in found):
            conversion.note(source.name, "holds no YARN setting")
        for name, (value, place) in found.items():
            if (earlier := properties.pop(name, None)) and earlier.value != value.strip():
                conversion.warn(earlier, f"is replaced at {place}")
            if value:
                properties[name] = Property(name, value.strip(), place)
    return {name: _expanded(setting, properties) for name, setting in properties.items()}


def _read_file(source: Source, conversion: Conversion) -> Iterator[tuple[str, str, str]]:
    root = read_xml(source)
    if (tag := etree.QName(root).localname) == "allocations":
        raise BadSource(
            place_of(source, root), "is the Fair Scheduler's file, and only the Capacity Scheduler's is read"
        )
    if tag != "configuration":
        raise BadSource(place_of(source, root), f"starts with <{tag}>, and Hadoop's files start with <configuration>")
    for include in root.iter(_INCLUDE):
        conversion.warn(place_of(source, include), f"the include of {include.get('href')} is not followed; give it too")
    for element in root.iter("{*}property"):
        name = element.findtext("{*}name") or element.get("name")
        if not name:
            raise BadSource(place_of(source, element), "the property has no <name>")
        yield name.strip(), element.findtext("{*}value") or element.get("value") or "", place_of(source, element)


def _expanded(setting: Property, properties: Properties) -> Property:
    """A reference to no property stays as written, and is an error only where the value is read."""
    value = setting.value
    for _ in range(_MOST_SUBSTITUTIONS):
        reference = _VARIABLE.search(value)
        if not reference or reference[1] not in properties:
            break
        value = value.replace(reference[0], properties[reference[1]].value, 1)
    return replace(setting, value=value)
