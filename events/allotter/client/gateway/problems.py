"""The gateway's refusals, as the client's errors."""

from typing import NotRequired, TypedDict

import msgspec

from allotter.errors import AllotterError, Forbidden, NoSuchPool, TimedOut, Unreachable


class Problem(TypedDict):
    code: str
    message: str
    index: NotRequired[int]


class GatewayRefusal(AllotterError):
    """The cause of each error that the gateway itself gave.

    Of commands that were published together, `index` is the faulty one, and `sent` counts those that the log has.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem["message"])
        self.code, self.index = problem["code"], problem.get("index")
        self.sent = 0


_ERRORS: dict[str, type[AllotterError]] = {
    "no_token": Forbidden,
    "unknown_token": Forbidden,
    "forbidden": Forbidden,
    "no_such_pool": NoSuchPool,
    "no_reply": TimedOut,
    "unreachable": Unreachable,
    "no_view": Unreachable,
    "too_many_streams": Unreachable,
}
_FROM_A_PROXY_IN_AN_OUTAGE = (429, 502, 503, 504)


def error_of(body: bytes, status: int, address: str) -> AllotterError:
    try:
        refusal = GatewayRefusal(msgspec.json.decode(body, type=Problem))
    except msgspec.DecodeError:
        if status in _FROM_A_PROXY_IN_AN_OUTAGE:
            return Unreachable(f"the gateway at {address} does not answer: status {status}")
        return AllotterError(f"{address} answered with status {status}, and not as an allotter gateway does")
    error = _ERRORS.get(refusal.code, AllotterError)(str(refusal))
    error.__cause__ = refusal
    return error


def refusal_behind(error: AllotterError) -> GatewayRefusal | None:
    return error.__cause__ if isinstance(error.__cause__, GatewayRefusal) else None


def code_of(error: AllotterError) -> str:
    refusal = refusal_behind(error)
    return refusal.code if refusal else ""
