"""What `allotter pool repair` shows before it asks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from allotter.times import format_time
from allotter_services.cli.history_reports import counted

if TYPE_CHECKING:
    from allotter_services.archive.repair.findings import Findings

_NAMES_SHOWN = 20


def finding_lines(found: "Findings") -> Iterator[str]:
    yield "Found:"
    yield from (f"  {fault}" for fault in found.faults.values())
    ledger = found.ledger
    sizes = f"{counted(len(ledger.hosts), 'host')}, {counted(len(ledger.allocations), 'allocation')}"
    if ledger.sequence:
        place = f"after decision {ledger.sequence}, at {format_time(ledger.time)}"
        yield f"The last state that can be trusted is {place}: {sizes}, {len(ledger.waiting):,} waiting."
    else:
        yield "No state can be trusted, so the pool starts empty."
    yield "Lost:"
    yield from (f"  {line}" for line in list(_losses(found)) or ["nothing"])
    yield f"To be decided then: {counted(found.undecided, 'command')}."


def _losses(found: "Findings") -> Iterator[str]:
    if found.decisions_set_aside:
        count = counted(found.decisions_set_aside, "record")
        yield f"{count} of the decisions, set aside in a file; ids from {found.ledger.sequence + 1} on are given anew"
    if names := found.grants_set_aside:
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        yield f"among them, grants of work that may be running: {', '.join(names[:_NAMES_SHOWN])}{more}"
    if found.commands_lost:
        yield f"the content of {counted(found.commands_lost, 'decided command')}, whose decisions stand"
    if offsets := found.offsets_lost:
        yield f"any commands at offsets {offsets[0]} to {offsets[-1]}, which their senders must send again"
    if found.commands_set_aside:
        yield f"{counted(found.commands_set_aside, 'command')} older than any decision left, set aside in a file"
