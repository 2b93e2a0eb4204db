"""The commands that producers send. Each model is the `data` of the event named by its `TYPE`."""

from allotter.commands.allocations import (
    Adopt,
    AdoptedClaim,
    AdoptedMember,
    Alternative,
    DryRun,
    Explain,
    Group,
    Release,
    Renew,
    Request,
)
from allotter.commands.fields import Command, Where
from allotter.commands.inventory import (
    ConfigureHost,
    CreateReservation,
    DeleteReservation,
    Drain,
    Provider,
    RemoveInventory,
    Resume,
    StaticReservation,
    Stock,
    UpdateInventory,
)
from allotter.commands.parsing import COMMANDS, InvalidCommand, parse_command
from allotter.commands.pool import ConfigurePool, ConfigureQueue, Function, Policy, Profile, Queue, ResourceType, Tick

__all__ = [
    "COMMANDS", "Adopt", "AdoptedClaim", "AdoptedMember", "Alternative", "Command", "ConfigureHost", "ConfigurePool",
    "ConfigureQueue", "CreateReservation", "DeleteReservation", "Drain", "DryRun", "Explain", "Function", "Group",
    "InvalidCommand", "Policy", "Profile", "Provider", "Queue", "Release", "RemoveInventory", "Renew", "Request",
    "ResourceType", "Resume", "StaticReservation", "Stock", "Tick", "UpdateInventory", "Where",
    "parse_command",
]  # fmt: skip
