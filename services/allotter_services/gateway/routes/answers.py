"""Answers that are too large, or asked for too often, to be validated on their way out."""

from fastapi import Response

from allotter.envelope import encode
from allotter_services.views.results import Position


def answer(position: Position, /, **fields: object) -> Response:
    return Response(encode(fields | position.as_json()), media_type="application/json")
