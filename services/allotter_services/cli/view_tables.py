"""How a view's rows are drawn in a terminal. Every cell is plain text, never markup."""

from collections.abc import Iterable, Mapping
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from allotter.amounts import UNITS
from allotter_services.cli.terminal import out, plain

Row = Mapping[str, Any]
Types = Mapping[str, Row]  # the `resources` of a capacity row, which give each type's unit

_BAR_CELLS = 24
_NAMED_HOSTS = 3
_UNFOLDED_WIDTH = 2000


def draw(table: Table) -> None:
    """In a pipe or a file no row is folded, so that each can be searched for."""
    console = out if out.is_terminal else Console(width=_UNFOLDED_WIDTH)
    console.print(table)


def capacity_bars(capacity: Row) -> Table:
    types = capacity["resources"]
    table = _table("resource", "", "used", "total", "")
    for name, stock in types.items():
        _add(table, name, *_gauge(name, stock, types))
    for role, reserved in capacity["roles"].items():
        for name, stock in reserved.items():
            _add(table, f"{name} for {role}", *_gauge(name, stock, types))
    return table


def queue_tree(queues: Iterable[Row], types: Types | None = None) -> Table:
    table = _table("queue", "guarantee", "limit", "used", "borrowed", "running", "waiting")
    for queue in queues:
        amounts = (_amounts(queue[field], types or {}) for field in ("guarantee", "limit", "used", "borrowed"))
        label = _branch(queue["name"], ".") + (" (stopped)" if queue["stopped"] else "")
        _add(table, label, *amounts, queue["running"], queue["waiting"])
    return table


def allocation_table(allocations: Iterable[Row], types: Types) -> Table:
    table = _table("allocation", "queue", "hosts", "holds", "since", "ends")
    for allocation in allocations:
        members = allocation["members"]
        held = _sum(claim["resources"] for member in members for claim in member["claims"])
        place = (allocation["queue"], _hosts(members), _amounts(held, types))
        _add(table, allocation["name"], *place, allocation["since"], _ending(allocation))
    return table


def waiting_table(waiters: Iterable[Row]) -> Table:
    table = _table("request", "queue", "since", "queued because")
    for waiter in waiters:
        _add(table, waiter["name"], waiter["queue"], waiter["since"], waiter["reason"]["message"])
    return table


def host_table(hosts: Iterable[Row], types: Types) -> Table:
    table = _table("host", "state", "allocations", "used/total")
    for host in hosts:
        _add(table, host["name"], _state(host), host["allocations"], _stocks(host["resources"], types))
    return table


def provider_tree(host: Row, types: Types) -> Table:
    table = _table("provider", "used/total", "reserved", "notes")
    for provider in host["providers"]:
        reserved = [
            f"{lot['role']}: {_stocks({kind: lot}, types)}"
            for kind, stock in provider["resources"].items()
            for lot in stock.get("reserved", ())
        ]
        notes = _provider_notes(provider, host) if "/" in provider["name"] else [_state(host), *_tags(provider | host)]
        _add(table, _branch(provider["name"], "/"), _stocks(provider["resources"], types), reserved, notes)
    return table


def role_table(capacity: Row) -> Table:
    table = _table("role", "used/reserved")
    for role, reserved in capacity["roles"].items():
        _add(table, role, _stocks(reserved, capacity["resources"]))
    return table


def reservation_table(reservations: Iterable[Row], types: Types) -> Table:
    table = _table("reservation", "role", "host", "resources", "from role", "principal")
    for reservation in sorted(reservations, key=lambda row: row["role"]):
        held = _amounts(_sum(claim["resources"] for claim in reservation["claims"]), types)
        origin = (reservation.get("from_role", ""), reservation.get("principal", ""))
        _add(table, reservation["name"], reservation["role"], reservation["host"], held, *origin)
    return table


def _table(*headers: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def _add(table: Table, *cells: object) -> None:
    table.add_row(*map(_cell, cells))


def _cell(value: object) -> Text:
    if isinstance(value, Text):
        return value
    return Text(", ".join(map(plain, value)) if isinstance(value, list) else plain(value))


def _branch(path: str, separator: str) -> str:
    depth = path.count(separator)
    return "  " * (depth - 1) + "└ " + path if depth else path


def _gauge(name: str, stock: Row, types: Types) -> tuple[Text, str, str, str]:
    """More may be used than there is, after a host has shrunk."""
    used, total = stock["used"], stock["total"]
    share = used / total if total else float(used > 0)
    filled = max(round(min(share, 1) * _BAR_CELLS), used > 0)
    bar = Text.assemble(("█" * filled, "red" if share > 1 else "green"), ("░" * (_BAR_CELLS - filled), "dim"))
    return bar, _amount(name, used, types), _amount(name, total, types), f"{share:.0%}"


def _amount(name: str, amount: float | str, types: Types) -> str:
    """A number in the largest unit of its kind that it fills: 2048 of a type in Mi is 2Gi."""
    unit = types.get(name, {}).get("unit")
    if isinstance(amount, str) or not unit or not amount:
        return amount if isinstance(amount, str) else f"{amount:.12g}"
    base = amount * UNITS[unit]
    filled = [other for other, size in UNITS.items() if other.endswith("i") == unit.endswith("i") and size <= base]
    shown = filled[-1] if filled else unit
    return f"{base / UNITS[shown]:.4g}{shown}"


def _amounts(amounts: Row, types: Types) -> list[str]:
    return [f"{name}={_amount(name, amount, types)}" for name, amount in amounts.items()]


def _stocks(stocks: Row, types: Types) -> str:
    return ", ".join(
        f"{name}={_amount(name, stock['used'], types)}/{_amount(name, stock['total'], types)}"
        for name, stock in stocks.items()
    )


def _sum(claims: Iterable[Row]) -> Row:
    """Numbers add up. Ranges and sets stand side by side."""
    total: dict[str, Any] = {}
    for claim in claims:
        for name, amount in claim.items():
            amount = f"[{','.join(amount)}]" if isinstance(amount, list) else amount
            total[name] = total[name] + amount if name in total else amount
    return total


def _hosts(members: Iterable[Row]) -> list[str]:
    hosts = list(dict.fromkeys(member["host"] for member in members))
    more = len(hosts) - _NAMED_HOSTS
    return [*hosts[:_NAMED_HOSTS], f"and {more} more"] if more > 0 else hosts


def _ending(allocation: Row) -> str:
    if "deadline" in allocation:
        return f"{allocation['deadline']} ({allocation['reason']['code']})"
    ends = [allocation[field] for field in ("ends_at", "lease_until") if field in allocation]
    return str(min(ends, default=""))


def _state(host: Row) -> str:
    states = {
        "unhealthy": not host["healthy"],
        "silent": host["silent"],
        "draining": host["name"] in host["draining"],
        "partly draining": host["draining"] and host["name"] not in host["draining"],
        "held": host["held_for"],
        "shared": "shared_with" in host,
    }
    return ", ".join(state for state, holds in states.items() if holds) or "ready"


def _provider_notes(provider: Row, host: Row) -> list[str]:
    notes = {
        "unhealthy": not provider.get("healthy", True),
        "draining": provider["name"] in host["draining"],
    }
    return [*(note for note, holds in notes.items() if holds), *_tags(provider)]


def _tags(provider: Row) -> list[str]:
    function = [f"function {provider['function']}"] if "function" in provider else []
    labels = [f"{key}={value}" for key, value in provider.get("labels", {}).items()]
    return [*function, *provider.get("traits", ()), *labels]
