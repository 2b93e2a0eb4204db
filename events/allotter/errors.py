"""The errors that allotter reports in one line."""

from allotter.decisions import Decision, Reason


class AllotterError(Exception):
    """A failure whose message names its cause. The command line prints it with no traceback."""


class Unreachable(AllotterError):
    """Kafka, Redis or the gateway does not answer. The message names the address, without any secret."""


class Forbidden(AllotterError):
    """The gateway does not know the token, or the token may not do this. Nothing changed."""


class NoSuchPool(AllotterError):
    """Kafka answers, but the pool's topics are not there."""


class TimedOut(AllotterError):
    """The time ran out. The command may still be decided: send it again with the same id to learn how."""


class Refusal(AllotterError):
    """A decision that says no. `code` is the stable code of its reason."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision
        self.reason: Reason = decision["data"]["reason"]
        self.code = self.reason["code"]

    def __str__(self) -> str:
        return f"{self.reason['message']} ({self.code})"


class Rejected(Refusal):
    """The command is invalid, or impossible in the present state. Nothing changed."""


class Denied(Refusal):
    """The request is valid but cannot be met now, and it did not ask to wait, or waited out its `max_wait`."""


class Withdrawn(AllotterError):
    """The request was released by someone else while it waited."""
