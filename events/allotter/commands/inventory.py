"""Commands about hosts and what is reserved on them."""

from pydantic import Field

from allotter import limits
from allotter.commands.fields import (
    Amount,
    Command,
    Duration,
    Labels,
    Model,
    Name,
    Names,
    Path,
    PositiveDuration,
    ProviderName,
    Quantity,
    Resources,
    Role,
    Taints,
    Where,
    at_most,
)


class Stock(Model):
    """How much of one type a provider has. Its capacity is (total - reserved) * ratio."""

    total: Amount
    reserved: Amount | None = None
    ratio: float = Field(default=1, gt=0)
    min: Quantity | None = None
    max: Quantity | None = None
    step: Quantity | None = None


class StaticReservation(Model):
    role: Role
    resources: Resources


class Supply(Model):
    """What hosts and the providers beneath them have in common."""

    name: ProviderName
    resources: dict[Name, Amount | Stock] = at_most(limits.RESOURCE_TYPES, default_factory=dict)
    traits: Names = Field(default_factory=list)
    labels: Labels = Field(default_factory=dict)
    healthy: bool = True
    function: Name | None = None
    reservations: list[StaticReservation] = at_most(limits.RESERVATIONS_PER_HOST, default_factory=list)
    children: list["Provider"] = at_most(limits.PROVIDERS_PER_HOST, default_factory=list)


class Provider(Supply):
    """A part of a host: a NUMA node, a device, a region of a card."""


class UpdateInventory(Command, Supply):
    """The whole present state of one host, or of one provider that hosts share.

    If it would revoke work, and the last report had another `source`, it needs `replace`.
    """

    TYPE = "allotter.inventory.update"
    generation: int | None = Field(default=None, ge=0, lt=2**63)
    ttl: PositiveDuration | None = None
    shared_with: Where | None = None
    taints: Taints = Field(default_factory=list)
    replace: bool = False


class RemoveInventory(Command):
    """Forget everything about a host."""

    TYPE = "allotter.inventory.remove"
    name: ProviderName


class ConfigureHost(Command):
    """The operator's labels, traits and taints, which outlive reports. Each field given replaces the last."""

    TYPE = "allotter.host.configure"
    name: ProviderName
    labels: Labels | None = None
    traits: Names | None = None
    taints: Taints | None = None


class Drain(Command):
    """Stop placing on a host or a provider's path; with a deadline, also end what runs there by then."""

    TYPE = "allotter.host.drain"
    name: Path
    deadline: Duration | None = None


class Resume(Command):
    """End the drain of this same path."""

    TYPE = "allotter.host.resume"
    name: Path


class CreateReservation(Command):
    """Set free resources of one host aside for a role."""

    TYPE = "allotter.reservation.create"
    name: Name
    host: ProviderName
    role: Role
    resources: Resources
    from_role: Role | None = None
    principal: Name | None = None


class DeleteReservation(Command):
    """Return a dynamic reservation to where it was taken from."""

    TYPE = "allotter.reservation.delete"
    name: Name
