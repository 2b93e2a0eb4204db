"""The text of an agent's `--resources` and `--attributes` flags."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from allotter_services.importers.mesos.values import DECIMAL, UNRESERVED, Reservation, Resource, check_role, parse_value
from allotter_services.importers.sources import BadSource, Source

# Mesos takes any name, but one with these characters is a comment or a piece of a command line that came along.
_NAME_AND_ROLE = re.compile(r"([^()=\"'#\n]+)(?:\(([^()]*)\))?")
_WELL_KNOWN = ("cpus", "mem", "disk", "ports", "gpus")


def holds_attributes(source: Source) -> bool:
    """Only an attribute holds text and only a resource has a role. `level:2` could be either: the file's name tells."""
    entries = [entry.partition(":") for _, entry in _entries(source, r"[^;\r\n]+")]
    file_name = PurePath(source.name).name.lower()
    if "attributes" in file_name:
        return True
    if "resources" in file_name or any(name.strip() in _WELL_KNOWN or "(" in name for name, _, _ in entries):
        return False
    values = [value.strip() for _, _, value in entries]
    return any(value and value[0] not in "[{" and not DECIMAL.fullmatch(value) for value in values)


def parse_resources(source: Source) -> list[Resource]:
    resources = []
    for place, entry in _entries(source, r"[^;]+"):
        try:
            resources.append(_resource(place, entry))
        except ValueError as error:
            raise BadSource(place, f"{entry:.100}: {error}") from None
    return resources


def parse_attributes(source: Source) -> list[tuple[str, str]]:
    attributes = []
    for place, entry in _entries(source, r"[^;\r\n]+"):
        name, _, spaced = entry.partition(":")
        value = "".join(spaced.split())
        if not name or not value or value.startswith("{"):
            raise BadSource(place, f"{entry:.100}: an attribute is name:value, and its value is not a set")
        attributes.append((name.strip(), value))
    return attributes


def _entries(source: Source, pattern: str) -> Iterator[tuple[str, str]]:
    text, line, counted = source.text(), 1, 0
    for match in re.finditer(pattern, text):
        if entry := match[0].strip():
            start = match.end() - len(match[0].lstrip())
            line, counted = line + text.count("\n", counted, start), start
            yield source.at(line), entry


def _resource(place: str, entry: str) -> Resource:
    key, _, value = entry.partition(":")
    match = _NAME_AND_ROLE.fullmatch(key.strip())
    if not match or entry.count(":") != 1:
        raise ValueError("a resource is name:value or name(role):value, with ';' before the next")
    role = UNRESERVED if match[2] is None else check_role(match[2].strip())
    return Resource(place, match[1].strip(), parse_value(value), () if role == UNRESERVED else (Reservation(role),))
