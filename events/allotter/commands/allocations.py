"""Commands that ask for resources, keep them and give them back."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from allotter import limits
from allotter.commands.fields import (
    Command,
    Count,
    DecisionId,
    Duration,
    Metadata,
    Model,
    Name,
    Names,
    Path,
    PositiveDuration,
    Priority,
    ProviderName,
    Resources,
    Role,
    Taints,
    Where,
    at_most,
)

GangSize = Annotated[int, Field(ge=1, le=limits.GANG_SIZE)]


class Group(Model):
    """Resources that one provider supplies together; with `count`, that many distinct providers."""

    resources: Resources
    where: Where | None = None
    count: int = Field(default=1, ge=1, le=limits.PROVIDERS_PER_MEMBER)
    function: Name | None = None


class Needs(Model):
    """What one member needs of a host. `tolerates` has patterns of taints, in which * is any text."""

    resources: Resources | None = None
    where: Where | None = None
    groups: Annotated[list[Group], at_most(limits.GROUPS)] | None = None
    isolate: bool | None = None
    align: Names | None = None
    tolerates: Taints | None = None


class Alternative(Needs):
    """One way to meet a request. What it leaves out comes from the request."""

    name: Name | None = None


class Component(Needs):
    """`count` like members of a gang whose members differ. What it leaves out comes from the request."""

    name: Name | None = None
    count: GangSize = 1


class Terms(Model):
    """On whose account an allocation runs, and for how long."""

    queue: Path | None = None
    role: Role | None = None
    user: Name | None = None
    priority: Priority | None = None
    metadata: Metadata | None = None
    lease: PositiveDuration | None = None
    duration: PositiveDuration | None = None
    preemptible: bool | None = None


class Template(Terms, Needs):
    """Every field of a request that a profile can supply."""

    alternatives: Annotated[list[Alternative], at_most(limits.ALTERNATIVES)] | None = None
    count: GangSize | None = None
    colocate: Name | None = None
    max_per_host: Count | None = None
    wait: bool | None = None
    max_wait: Duration | None = None


class Request(Command, Template):
    """Ask for resources."""

    TYPE = "allotter.allocation.request"
    name: Name
    profile: Name | None = None
    components: Annotated[list[Component], at_most(limits.COMPONENTS, min_length=1)] | None = None
    booking: Name | None = None


class DryRun(Request):
    """Ask what answer a request would get. Nothing changes."""

    TYPE = "allotter.request.dry_run"


class Explain(Command):
    """Ask why a request waits now."""

    TYPE = "allotter.request.explain"
    name: Name


class AdoptedClaim(Model):
    provider: Path
    resources: Resources
    function: Name | None = None


class AdoptedMember(Model):
    host: ProviderName
    claims: list[AdoptedClaim] = at_most(limits.PROVIDERS_PER_MEMBER, min_length=1)


class Adopt(Command, Terms):
    """Record work that already runs. Rejected unless it fits there."""

    TYPE = "allotter.allocation.adopt"
    name: Name
    members: list[AdoptedMember] = at_most(limits.GANG_SIZE, min_length=1)


class Guarded(Command):
    """Acts on the allocation of this name only if it has this id, and was asked for by this `source`."""

    if_id: DecisionId | None = None
    if_owner: str | None = None


class Renew(Guarded):
    """Run a lease again from now."""

    TYPE = "allotter.allocation.renew"
    name: Name


class Release(Guarded):
    """End an allocation, or withdraw a waiting request. With `names`, all go before anything else is granted."""

    TYPE = "allotter.allocation.release"
    name: Name | None = None
    names: Annotated[list[Name], at_most(limits.NAMES_PER_RELEASE, min_length=1)] | None = None

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if self.name is None and self.names is None:
            raise ValueError("name: is required, unless names is given")
        if self.names is not None and (self.name or self.if_id):
            raise ValueError("names: cannot be given together with name or if_id")
        return self
