"""How the gateway says no: a status, a stable code and one line."""

import logging
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from allotter import AllotterError, NoSuchPool, Unreachable
from allotter.commands import InvalidCommand
from allotter_services.gateway.tokens import Caller
from allotter_services.views.results import NoView, ViewBehind

log = logging.getLogger(__name__)

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel):
    """`id` is given when the command may still be decided: send it again with that id to learn how."""

    code: str
    message: str
    id: str | None = None
    index: int | None = Field(default=None, description="Which event of a batch is at fault, from 0.")


class Refused(Exception):
    def __init__(self, status: int, code: str, message: str, *, id: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.problem = Problem(code=code, message=message.encode(errors="backslashreplace").decode(), id=id)

    def response(self) -> Response:
        body = self.problem.model_dump_json(exclude_none=True)
        return Response(body, self.status, _HEADERS.get(self.status), "application/json")


def forbidden(caller: Caller, what: str) -> Refused:
    return Refused(403, "forbidden", f"the token of {caller.name!r} {what}")


def refusal_of(error: Exception) -> Refused:
    match error:
        case Refused():
            return error
        case InvalidCommand():
            return Refused(422, error.code, str(error))
        case RequestValidationError():
            fault = error.errors()[0]
            return Refused(422, "invalid", f"{fault['loc'][-1]}: {fault['msg']}")
        case HTTPException():
            return Refused(error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail)
        case NoSuchPool():
            return Refused(404, "no_such_pool", str(error))
        case NoView():
            return Refused(503, "no_view", str(error))
        case ViewBehind():
            return Refused(412, "view_behind", str(error))
        case Unreachable():
            return Refused(503, "unreachable", str(error))
    return Refused(502, "upstream_error", str(error))


EXPECTED = (Refused, AllotterError, RequestValidationError, HTTPException)


async def answer_problem(request: Request, error: Exception) -> Response:
    refusal = refusal_of(error)
    if refusal.status >= 500:
        log.warning(str(refusal), extra={"status": refusal.status})
    response = refusal.response()
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response
