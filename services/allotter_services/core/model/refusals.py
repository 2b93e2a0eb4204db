"""How a handler turns a command down. It does so before it emits anything, so nothing has changed."""

from collections.abc import Iterable
from typing import Any, Self

from allotter.commands.parsing import suggestion
from allotter_services.core.model.reasons import Reason, Stated

_LONGEST_MESSAGE = 8192  # it may quote a command, which may be as large as a record


class Refusal(Exception):
    reason: Reason

    def __init__(self, code: str, message: str, **figures: Any) -> None:
        super().__init__(message)
        self.reason = Stated(code=code, written={"code": code, "message": message[:_LONGEST_MESSAGE], **figures})

    @classmethod
    def because(cls, reason: Reason) -> Self:
        refusal = cls(reason.code, reason.code)
        refusal.reason = reason
        return refusal


class Rejected(Refusal):
    """The command is invalid, or impossible in the present state."""


class Ignored(Refusal):
    """There is nothing to do."""


def invalid(field: str, cause: object) -> Rejected:
    return Rejected("invalid", f"{field}: {cause}")


def unknown(what: str, name: str, known: Iterable[str] = ()) -> Rejected:
    return Rejected("unknown_name", f"there is no {what} {name!r}{suggestion(name, known)}")
