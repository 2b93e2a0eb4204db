"""Which requests are worth waiting for."""

from allotter.commands import Request
from allotter.decisions import QUEUED, Decision

WAIT_HINT = "--wait waits for the pool to change"


def waits_in_vain(request: Request, reply: Decision) -> bool:
    """Whether it can never fit, and did not say that it would wait all the same, as for hosts yet to come."""
    never_fits = reply["type"] == QUEUED and reply["data"]["reason"]["code"] == "never_fits"
    return never_fits and not request.wait and request.max_wait is None
