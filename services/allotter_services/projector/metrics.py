"""The projector's Prometheus metrics, for each pool that it holds."""

from prometheus_client import Counter, Gauge

DECISIONS = Counter("allotter_projector_decisions", "Decisions applied, not counting those of a recovery.", ["pool"])
REBUILDS = Counter("allotter_projector_rebuilds", "Views built whole and published.", ["pool"])
FAULTS = Counter("allotter_projector_faults", "Times that a pool's log could not be read or applied.", ["pool"])
SEQUENCE = Gauge("allotter_view_sequence", "The id of the last decision in the view.", ["pool"])
AGE = Gauge("allotter_view_age_seconds", "Time since the view was last known to hold the whole log.", ["pool"])
USAGE_AGE = Gauge("allotter_usage_age_seconds", "Time since the books of usage last held the whole log.", ["pool"])


def forget(pool: str) -> None:
    """Another projector reports on the pool now. Gauges left here would look like a stale view."""
    SEQUENCE.remove(pool)
    AGE.remove(pool)
