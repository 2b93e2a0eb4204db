"""Commands about the pool as a whole."""

from typing import Annotated, Literal

from pydantic import Field

from allotter import limits
from allotter.commands.allocations import Template
from allotter.commands.fields import (
    Command,
    Count,
    Duration,
    Model,
    Name,
    Names,
    Path,
    PositiveDuration,
    Priority,
    Quantity,
    QueueName,
    Where,
    at_most,
)

Unit = Literal["k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
Placement = Literal["least-stranded", "best-fit", "spread"]
Order = Literal["age", "fair"]
Quota = Annotated[dict[Name, Quantity], at_most(limits.RESOURCE_TYPES)]
QuotaChange = Annotated[dict[Name, Quantity | None], at_most(limits.RESOURCE_TYPES)]


class ResourceType(Model):
    """A kind of resource. The type named after its `device` counts devices; the others describe each one."""

    kind: Literal["scalar", "range", "set"] = "scalar"
    unit: Unit | None = None
    device: Name | None = None
    aliases: Names = Field(default_factory=list)


class Budget(Model):
    """How much may be used in each day, week or month of UTC: by type, the amount charged times the hours held."""

    hours: Annotated[dict[Name, Quantity], at_most(limits.RESOURCE_TYPES, min_length=1)]
    per: Literal["day", "week", "month"] = "month"


class Queue(Model):
    """Amounts are absolute or a percentage ("50%"). A guarantee may be a weight ("2w"), a limit "unlimited"."""

    guarantee: Quota = Field(default_factory=dict)
    limit: Quota = Field(default_factory=dict)
    user_limit: Quota = Field(default_factory=dict)
    max_priority: Priority | None = None
    stopped: bool = False
    where: Where | None = None
    budget: Budget | None = None
    max_duration: PositiveDuration | None = None
    order: Order | None = None
    queues: dict[QueueName, "Queue | None"] = at_most(limits.QUEUES, default_factory=dict)


class Profile(Template):
    """A named request template. `max_concurrent` caps its members on each host."""

    max_concurrent: Count | None = None


class Function(Model):
    """Which cards and regions a function has a bitstream for."""

    where: Where = Field(default_factory=Where)


class Policy(Model):
    """Null restores a default."""

    placement: Placement | None = None
    grace: Duration | None = None
    hold_after: Duration | None = None
    hold_limit: Duration | None = None
    preempt: bool | None = None
    order: Literal["share", "fair"] | None = None
    half_life: PositiveDuration | None = None
    record_bytes: Annotated[int, Field(ge=limits.LEAST_RECORD_BYTES, le=limits.RECORD_BYTES)] | None = None


class ConfigurePool(Command):
    """Each entry given replaces that entry, and null deletes it. `queues` is the whole tree."""

    TYPE = "allotter.pool.configure"
    resource_types: dict[Name, ResourceType | None] = at_most(limits.RESOURCE_TYPES, default_factory=dict)
    queues: Annotated[dict[QueueName, Queue | None], at_most(limits.QUEUES, min_length=1)] | None = None
    profiles: dict[Name, Profile | None] = at_most(limits.PROFILES, default_factory=dict)
    functions: dict[Name, Function | None] = at_most(limits.FUNCTIONS, default_factory=dict)
    policy: Policy | None = None


class ConfigureQueue(Command):
    """Make one queue, or change only these fields, and in a quota only these types. Null deletes a field or a type."""

    TYPE = "allotter.queue.configure"
    name: Path
    guarantee: QuotaChange | None = None
    limit: QuotaChange | None = None
    user_limit: QuotaChange | None = None
    max_priority: Priority | None = None
    stopped: bool | None = None
    where: Where | None = None
    budget: Budget | None = None
    max_duration: PositiveDuration | None = None
    order: Order | None = None


class Tick(Command):
    """Only moves time."""

    TYPE = "allotter.clock.tick"
