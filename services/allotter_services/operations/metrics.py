"""What every service tells Prometheus, and the one place where its metrics become text."""

from collections.abc import Iterator

from prometheus_client import REGISTRY, Gauge, Metric, generate_latest
from prometheus_client.registry import Collector

READY = Gauge("allotter_ready", "1 while /readyz answers 200.", ["service"])


def render() -> bytes:
    """The text format escapes only line feeds, so a user's name could otherwise steer the terminal that shows it."""
    return generate_latest(_Escaped())


class _Escaped(Collector):
    def collect(self) -> Iterator[Metric]:
        for family in REGISTRY.collect():
            family.samples = [
                sample._replace(labels={name: _escape(value) for name, value in sample.labels.items()})
                for sample in family.samples
            ]
            yield family


def _escape(value: str) -> str:
    """Backslashes are doubled too, so that no two series get the same labels."""
    if value.isprintable() and "\\" not in value:
        return value
    return "".join(repr(character)[1:-1] for character in value)
