"""How a rule turns a command down. It does so before it emits anything, so nothing has changed."""

from collections.abc import Iterable
from typing import Any

from allotter import decisions
from allotter.commands.parsing import suggestion

_LONGEST_MESSAGE = 8192  # it may quote a command, which may be as large as a record


class Refusal(Exception):
    kind: str

    def __init__(self, code: str, message: str, **figures: Any) -> None:
        super().__init__(message)
        self.reason = {"code": code, "message": message[:_LONGEST_MESSAGE], **figures}


class Rejected(Refusal):
    """The command is invalid, or impossible in the present state."""

    kind = decisions.REJECTED


class Ignored(Refusal):
    """There is nothing to do."""

    kind = decisions.IGNORED


def invalid(field: str, cause: object) -> Rejected:
    return Rejected("invalid", f"{field}: {cause}")


def unknown(what: str, name: str, known: Iterable[str] = ()) -> Rejected:
    return Rejected("unknown_name", f"there is no {what} {name!r}{suggestion(name, known)}")
