"""A master's reply to `/slaves` or `/state`."""

from collections import Counter
from dataclasses import replace

from pydantic import Field

from allotter_services.importers.documents import Foreign, Part
from allotter_services.importers.mesos.agents import Agent
from allotter_services.importers.mesos.json_form import read_resources
from allotter_services.importers.mesos.values import Reservation, Resource, parse_value, remainder
from allotter_services.importers.sources import BadSource


class _Agent(Foreign):
    hostname: str
    id: str = ""
    active: bool = True
    deactivated: bool = False
    attributes: dict[str, str] = Field(default_factory=dict)
    resources: dict[str, str] = Field(default_factory=dict)
    unreserved_resources: dict[str, str] | None = None
    reserved_resources: dict[str, dict[str, str]] = Field(default_factory=dict)
    reserved_resources_full: dict[str, object] | None = None
    used_resources: dict[str, str] = Field(default_factory=dict)


def read_agents(replies: list[Part]) -> list[Agent]:
    listed = [(part, part.read(_Agent)) for reply in replies for part in _agents_in(reply)]
    hostnames = Counter(fields.hostname for _, fields in listed)
    return [
        Agent(
            name=fields.hostname if hostnames[fields.hostname] == 1 else f"{fields.hostname}:{fields.id}",
            place=part,
            resources=_unreserved(part, fields) + _reserved(part, fields),
            attributes=sorted(fields.attributes.items()),
            used=_in_full(part, "used_resources") or _summary(part, fields.used_resources),
            active=fields.active and not fields.deactivated,
        )
        for part, fields in listed
    ]


def _agents_in(reply: Part) -> list[Part]:
    if reply.get("slaves").value is not None:
        return reply.get("slaves").items()
    if reply.get("hostname").value is not None:
        return [reply]
    raise BadSource(reply, 'is neither a list of resources nor a reply that holds "slaves"')


def _unreserved(part: Part, fields: _Agent) -> list[Resource]:
    """Older masters give only summaries."""
    if full := _in_full(part, "unreserved_resources"):
        return full
    if fields.unreserved_resources is not None:
        return _summary(part, fields.unreserved_resources)
    left = {resource.name: resource for resource in _summary(part, fields.resources)}
    for reserved in _reserved(part, fields):
        if whole := left.get(reserved.name):
            left[reserved.name] = replace(whole, value=remainder(whole.value, reserved.value))
    return list(left.values())


def _reserved(part: Part, fields: _Agent) -> list[Resource]:
    """A summary does not say which reservations are dynamic, so there all count as static."""
    if fields.reserved_resources_full:
        by_role = part.get("reserved_resources_full")
        return [
            resource
            for role in sorted(fields.reserved_resources_full)
            for resource in read_resources(by_role.get(role))
        ]
    by_summary = sorted(fields.reserved_resources.items())
    return [resource for role, amounts in by_summary for resource in _summary(part, amounts, Reservation(role))]


def _in_full(part: Part, field: str) -> list[Resource]:
    return read_resources(part.get(f"{field}_full"))


def _summary(part: Part, amounts: dict[str, str], *stack: Reservation) -> list[Resource]:
    resources = []
    for name, text in sorted(amounts.items()):
        try:
            resources.append(Resource(part, name, parse_value(text), stack, revocable=name.endswith("_revocable")))
        except ValueError as error:
            raise BadSource(part, f"{name}: {error}") from None
    return resources
