"""What `pool.configure` has set, in the form that decisions carry."""

from dataclasses import dataclass, field, replace
from typing import Any

from allotter import limits
from allotter.amounts import from_number
from allotter.standard_types import standard_types
from allotter_services.core.model.requests import Request

DEFAULT_POLICY: dict[str, Any] = {
    "placement": "least-stranded",
    "grace": 30,
    "hold_after": 300,
    "hold_limit": 7200,
    "preempt": True,
    "order": "share",
    "half_life": 7 * 86_400,
    "record_bytes": limits.RECORD_BYTES,
}
IMPLICIT_QUEUES: dict[str, Any] = {"default": {}}
DURATIONS = ("grace", "hold_after", "hold_limit", "half_life")


def _standard_declarations() -> dict[str, dict[str, Any]]:
    return {name: declared.model_dump(exclude_defaults=True) for name, declared in standard_types().items()}


@dataclass(frozen=True, slots=True)
class Configuration:
    resource_types: dict[str, dict[str, Any]] = field(default_factory=_standard_declarations)
    queues: dict[str, Any] = field(default_factory=lambda: IMPLICIT_QUEUES)
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    functions: dict[str, dict[str, Any]] = field(default_factory=dict)
    policy: dict[str, Any] = field(default_factory=dict)

    def changed(self, change: dict[str, Any]) -> "Configuration":
        """`queues` is replaced whole. Elsewhere each entry given replaces that entry, and None deletes it."""
        parts = {
            part: {name: entry for name, entry in (getattr(self, part) | change[part]).items() if entry is not None}
            for part in ("resource_types", "profiles", "functions", "policy")
            if part in change
        }
        return replace(self, **parts, queues=change.get("queues", self.queues))


@dataclass(frozen=True, slots=True)
class Policy:
    placement: str
    grace: int
    hold_after: int
    hold_limit: int
    preempt: bool
    order: str
    half_life: int
    record_bytes: int

    def is_firm(self, request: Request) -> bool:
        """Whether no booking could evict such work."""
        return not (self.preempt and request.preemptible and request.booking is None)

    @property
    def largest_data(self) -> int:
        return self.record_bytes - 2**16  # the rest is for the envelope

    @property
    def largest_members(self) -> int:
        """Later decisions about an allocation repeat its members, and add reasons and notices."""
        return self.record_bytes - 2**18


def read_policy(written: dict[str, Any]) -> Policy:
    policy = DEFAULT_POLICY | written
    for duration in DURATIONS:
        policy[duration] = from_number(policy[duration], 1000)
    return Policy(**policy)
