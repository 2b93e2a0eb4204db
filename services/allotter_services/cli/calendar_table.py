"""Bookings and maintenance windows in one table, by their starts."""

from collections.abc import Iterable

from allotter.times import parse_time
from allotter_services.cli.spelling import Types, amounts_text, span_text, time_text
from allotter_services.cli.tables import Table, sentence
from allotter_services.cli.view_tables import Row

_NAMED_HOSTS = 3


def calendar_table(calendar: Row, types: Types) -> Table:
    table = Table("name", "kind", "from", "to", "length", "queue", "holds", "on", "state")
    entries = [(kind, entry) for kind in ("bookings", "maintenance") for entry in calendar[kind]]
    for kind, entry in sorted(entries, key=lambda pair: (parse_time(pair[1]["starts_at"]), pair[1]["name"])):
        start, end = parse_time(entry["starts_at"]), parse_time(entry["ends_at"])
        period = time_text(start), time_text(end), span_text((end - start) / 1000)
        hosts = entry["hosts"] if kind == "maintenance" else [member["host"] for member in entry["members"]]
        holds = amounts_text(entry.get("charge", {}), types)
        state = "under way" if entry["started"] else "planned"
        if reason := entry.get("reason"):
            state += f", but short: {reason['message']}"
        table.add(
            entry["name"], kind.removesuffix("s"), *period, entry.get("queue"), holds, _some(hosts), sentence(state)
        )
    return table


def _some(hosts: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(hosts))
    more = [f"and {len(names) - _NAMED_HOSTS} more"] if len(names) > _NAMED_HOSTS else []
    return [*names[:_NAMED_HOSTS], *more] or ["no host"]
