"""Refusing a query parameter that the route would ignore: a typo must not drop a filter."""

from collections.abc import Iterator
from typing import get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant

from allotter_services.gateway.problems import Refused


async def check_query(request: Request) -> None:
    if not request.scope["query_string"]:
        return
    may_repeat = dict(_declared(request.scope["route"].dependant))
    seen = set()
    for name, _ in request.query_params.multi_items():
        if name not in may_repeat:
            known = ", ".join(sorted(may_repeat)) or "none"
            raise Refused(422, "invalid", f"{name!r:.60}: unknown query parameter; this route takes {known}")
        if name in seen and not may_repeat[name]:
            raise Refused(422, "invalid", f"{name}: is given twice")
        seen.add(name)


def _declared(dependant: Dependant) -> Iterator[tuple[str, bool]]:
    for field in dependant.query_params:
        yield field.alias, get_origin(field.field_info.annotation) is list
    for dependency in dependant.dependencies:
        yield from _declared(dependency)
