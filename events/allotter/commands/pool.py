"""Commands about the pool as a whole."""

from typing import Annotated, Literal

from pydantic import Field

from allotter import limits
from allotter.commands.allocations import Template
from allotter.commands.fields import Command, Count, Duration, Model, Name, Names, Priority, Quantity, QueueName, Where

Unit = Literal["k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
Placement = Literal["least-stranded", "best-fit", "spread"]
Quota = Annotated[dict[Name, Quantity], Field(max_length=limits.RESOURCE_TYPES)]


class ResourceType(Model):
    """A kind of resource. The type named after its `device` counts devices; the others describe each one."""

    kind: Literal["scalar", "range", "set"] = "scalar"
    unit: Unit | None = None
    device: Name | None = None
    aliases: Names = Field(default_factory=list)


class Queue(Model):
    """Amounts are absolute or a percentage ("50%"). A guarantee may be a weight ("2w"), a limit "unlimited"."""

    guarantee: Quota = Field(default_factory=dict)
    limit: Quota = Field(default_factory=dict)
    user_limit: Quota = Field(default_factory=dict)
    max_priority: Priority | None = None
    stopped: bool = False
    where: Where | None = None
    queues: dict[QueueName, "Queue"] = Field(default_factory=dict, max_length=limits.QUEUES)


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


class ConfigurePool(Command):
    """`queues` is replaced whole. Elsewhere each entry given replaces that entry, and null deletes it."""

    TYPE = "allotter.pool.configure"
    resource_types: dict[Name, ResourceType | None] = Field(default_factory=dict, max_length=limits.RESOURCE_TYPES)
    queues: Annotated[dict[QueueName, Queue], Field(min_length=1, max_length=limits.QUEUES)] | None = None
    profiles: dict[Name, Profile | None] = Field(default_factory=dict, max_length=limits.PROFILES)
    functions: dict[Name, Function | None] = Field(default_factory=dict, max_length=limits.FUNCTIONS)
    policy: Policy | None = None


class Tick(Command):
    """Only moves time."""

    TYPE = "allotter.clock.tick"
