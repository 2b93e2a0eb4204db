"""The tables that show a view's rows."""

import time
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from rich.text import Text

from allotter.times import parse_time
from allotter_services.cli.spelling import Types, amount_text, amounts_text, paths_text, span_text, stem_of
from allotter_services.cli.tables import Table, sentence
from allotter_services.views.filters import user_of

Row = Mapping[str, Any]

_BAR_CELLS = 24
_NAMED_PLACES = 3


def capacity_bars(capacity: Row) -> Table:
    types = capacity["resources"]
    table = Table("resource", "", "used", "total", "")
    for name, stock in types.items():
        table.add(name, *_gauge(name, stock, types))
    for role, reserved in capacity["roles"].items():
        for name, stock in reserved.items():
            table.add(f"{name} for {role}", *_gauge(name, stock, types))
    return table


def queue_tree(queues: Iterable[Row], types: Types | None = None) -> Table:
    table = Table("queue", "guarantee", "limit", "used", "borrowed", "running", "waiting", "hours left", "rules")
    for queue in queues:
        amounts = (amounts_text(queue[field], types) for field in ("guarantee", "limit", "used", "borrowed"))
        label = _branch(queue["name"], ".") + (" (stopped)" if queue["stopped"] else "")
        table.add(label, *amounts, queue["running"], queue["waiting"], _budget(queue, types), _rules(queue))
    return table


def allocation_table(allocations: Iterable[Row], types: Types) -> Table:
    table = Table("allocation", "user", "queue", "on", "holds", "age", "ends in")
    for allocation in allocations:
        members = allocation["members"]
        held = _sum(claim["resources"] for member in members for claim in member["claims"])
        account = (allocation["name"], user_of(allocation), allocation["queue"])
        table.add(*account, _places(members), amounts_text(held, types), _age(allocation), _ending(allocation))
    return table


def waiting_table(waiters: Iterable[Row]) -> Table:
    table = Table("request", "user", "queue", "age", "starts in", "waits because")
    for waiter in waiters:
        start = _within(parse_time(waiter["expected_start"])) if "expected_start" in waiter else None
        account = (waiter["name"], user_of(waiter), waiter["queue"])
        table.add(*account, _age(waiter), start, sentence(waiter["reason"]["message"]))
    return table


def host_table(hosts: Iterable[Row], types: Types) -> Table:
    table = Table("host", "state", "allocations", "used/total")
    for host in hosts:
        table.add(host["name"], _states(host), host["allocations"], _stocks(host["resources"], types))
    return table


def provider_tree(host: Row, types: Types) -> Table:
    """Neighbouring devices that would have the same row share one."""
    parents = {provider["name"].rpartition("/")[0] for provider in host["providers"]}

    def likeness(provider: Row) -> tuple[str, tuple[list[str], ...]]:
        path = provider["name"]
        reserved = [
            f"{lot['role']}: {_stocks({kind: lot}, types)[0]}"
            for kind, stock in provider["resources"].items()
            for lot in stock.get("reserved", ())
        ]
        notes = _provider_notes(provider, host) if "/" in path else [*_states(host), *_tags({**provider, **host})]
        return path if path in parents else stem_of(path) or path, (
            _stocks(provider["resources"], types),
            reserved,
            notes,
        )

    table = Table("provider", "used/total", "reserved", "notes")
    for (_, cells), alike in groupby(host["providers"], likeness):
        for paths in paths_text(provider["name"] for provider in alike):
            table.add(_branch(paths, "/"), *cells)
    return table


def role_table(capacity: Row) -> Table:
    table = Table("role", "used/reserved")
    for role, reserved in capacity["roles"].items():
        table.add(role, _stocks(reserved, capacity["resources"]))
    return table


def reservation_table(reservations: Iterable[Row], types: Types) -> Table:
    table = Table("reservation", "role", "host", "resources", "from role", "principal")
    for reservation in sorted(reservations, key=lambda row: row["role"]):
        held = amounts_text(_sum(claim["resources"] for claim in reservation["claims"]), types)
        origin = (reservation.get("from_role", ""), reservation.get("principal", ""))
        table.add(reservation["name"], reservation["role"], reservation["host"], held, *origin)
    return table


def _branch(path: str, separator: str) -> str:
    depth = path.count(separator)
    return "  " * (depth - 1) + "└ " + path if depth else path


def _budget(queue: Row, types: Types | None) -> list[str]:
    """As of the view's last decision, unless the budget has been renewed since."""
    if not (budget := queue.get("budget")):
        return []
    left = budget["hours"] if parse_time(queue["budget_renews_at"]) <= time.time() * 1000 else queue["budget_left"]
    rounded = amounts_text({name: round(left[name], 1) for name in budget["hours"]}, types)
    wholes = [amount_text(name, hours, types) for name, hours in budget["hours"].items()]
    return [f"{part} of {whole} a {budget['per']}" for part, whole in zip(rounded, wholes, strict=True)]


def _rules(queue: Row) -> list[str]:
    longest = [f"up to {span_text(queue['max_duration'])}"] if queue.get("max_duration") else []
    return [*longest, "fair order"] if queue.get("order") == "fair" else longest


def _gauge(name: str, stock: Row, types: Types) -> tuple[Text, str, str, str]:
    """More may be used than there is, after a host has shrunk."""
    used, total = stock["used"], stock["total"]
    share = used / total if total else float(used > 0)
    filled = max(round(min(share, 1) * _BAR_CELLS), used > 0)
    bar = Text.assemble(("█" * filled, "red" if share > 1 else "green"), ("░" * (_BAR_CELLS - filled), "dim"))
    return bar, amount_text(name, used, types), amount_text(name, total, types), f"{share:.0%}"


def _stocks(stocks: Row, types: Types) -> list[str]:
    return [
        f"{name}={amount_text(name, stock['used'], types)}/{amount_text(name, stock['total'], types)}"
        for name, stock in stocks.items()
    ]


def _sum(claims: Iterable[Row]) -> Row:
    """Numbers add up. Ranges and sets stand side by side."""
    total: dict[str, Any] = {}
    for claim in claims:
        for name, amount in claim.items():
            amount = f"[{','.join(amount)}]" if isinstance(amount, list) else amount
            total[name] = total[name] + amount if name in total else amount
    return total


def _places(members: Iterable[Row]) -> list[str]:
    """Each host's numbered devices, or the host if it has none. A device that is named by its UUID is too long."""
    devices: dict[str, list[str]] = {}
    for member in members:
        claimed = [claim["provider"] for claim in member["claims"]]
        devices.setdefault(member["host"], []).extend(filter(stem_of, claimed))
    hosts = list(devices)
    places = [place for host in hosts[:_NAMED_PLACES] for place in paths_text(devices[host] or [host])]
    return [*places, f"and {len(hosts) - _NAMED_PLACES} more"] if len(hosts) > _NAMED_PLACES else places


def _age(row: Row) -> str:
    return span_text(time.time() - parse_time(row["since"]) / 1000)


def _ending(allocation: Row) -> list[Text]:
    if "deadline" in allocation:
        return [_within(parse_time(allocation["deadline"])), *sentence(f"({allocation['reason']['code']})")]
    ends = [parse_time(allocation[field]) for field in ("ends_at", "lease_until") if field in allocation]
    return [_within(min(ends))] if ends else []


def _within(milliseconds: int) -> Text:
    return Text(span_text(milliseconds / 1000 - time.time()))


def _states(host: Row) -> list[str]:
    states = {
        "unhealthy": not host["healthy"],
        "silent": host["silent"],
        "draining": host["name"] in host["draining"],
        "partly draining": host["draining"] and host["name"] not in host["draining"],
        f"in maintenance ({host.get('maintenance')})": "maintenance" in host,
        "tainted": host.get("taints"),
        "held": host["held_for"],
        "shared": "shared_with" in host,
    }
    return [state for state, holds in states.items() if holds] or ["ready"]


def _provider_notes(provider: Row, host: Row) -> list[str]:
    notes = {
        "unhealthy": not provider.get("healthy", True),
        "draining": provider["name"] in host["draining"],
    }
    return [*(note for note, holds in notes.items() if holds), *_tags(provider)]


def _tags(provider: Row) -> list[str]:
    function = [f"function {provider['function']}"] if "function" in provider else []
    labels = [f"{key}={value}" for key, value in provider.get("labels", {}).items()]
    taints = [f"taint {taint}" for taint in provider.get("taints", ())]
    return [*function, *provider.get("traits", ()), *labels, *taints]
