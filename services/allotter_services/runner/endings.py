"""Each way in which a grant is due to end, and when the command must be warned and killed for it."""

from datetime import datetime
from typing import Any, NamedTuple

from allotter import Lease

# The warning that the runner gives where the pool gives none.
GRACE_SECONDS = 30.0
# The kill comes this much early, so that the command is gone when its resources are given away.
_MARGIN_SECONDS = 0.2
_FINAL = ("released", "duration")


class Ending(NamedTuple):
    code: str
    message: str
    term_in: float  # seconds from now
    kill_in: float
    is_renewable: bool = False

    @property
    def is_eviction(self) -> bool:
        """Whether running the command again could finish it, and no one asked for it to end."""
        return self.code not in _FINAL


def endings_of(lease: Lease[Any]) -> list[Ending]:
    """The lease's lapse is always among them: a runner that is cut off cannot learn whether the pool has ended it."""
    endings = []
    if "ends_at" in lease.decision["data"]:
        left = lease.seconds_until(datetime.fromisoformat(lease.decision["data"]["ends_at"]))
        endings.append(_ending("duration", "its duration ends", left, _warning(lease, "ends_at")))
    if lease.reason and lease.deadline:
        code, left = lease.reason["code"], 0 if lease.ended.is_set() else lease.seconds_until(lease.deadline)
        grace = GRACE_SECONDS if lease.grace is None else lease.grace
        notice = _ending(code, lease.reason["message"], left, grace)
        endings.append(notice._replace(is_renewable=code == "expired" and not lease.ended.is_set()))
    elif lease.reason and lease.seconds_until_lapse() > 0:  # it is renewed, but notices no longer arrive
        endings.append(Ending(lease.reason["code"], lease.reason["message"], 0, GRACE_SECONDS))
    left, warning = lease.seconds_until_lapse(), _warning(lease, "lease_until")
    lapse = _ending("unreachable", "the pool cannot be reached to renew its lease", left, warning)
    return [*endings, lapse._replace(is_renewable=True)]


def _ending(code: str, message: str, left: float, warning: float) -> Ending:
    return Ending(code, message, left - max(warning, _MARGIN_SECONDS), left - _MARGIN_SECONDS)


def _warning(lease: Lease[Any], field: str) -> float:
    """A short span cannot spare the whole grace."""
    span = datetime.fromisoformat(lease.decision["data"][field]) - datetime.fromisoformat(lease.decision["time"])
    return min(GRACE_SECONDS, span.total_seconds() / 4)
