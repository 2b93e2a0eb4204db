"""Reports on a pool's past, for people to read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from allotter_services.cli.decision_lines import decision_line, member_text
from allotter_services.cli.spelling import amount_text
from allotter_services.views.filters import user_of

if TYPE_CHECKING:
    from allotter_services.history.audit import Report
    from allotter_services.history.verify import Verdict

Row = dict[str, Any]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verdict_lines(verdict: "Verdict") -> Iterator[str]:
    same = f"{counted(verdict.commands, 'command')} gave the same {counted(verdict.decisions, 'decision')}"
    if difference := verdict.difference:
        yield f"The first difference is at the command at offset {difference.offset}: {difference.message}."
        for label, decision in (("recorded", difference.recorded), ("replayed", difference.replayed)):
            yield f"  {label}: {decision_line(decision) if decision else 'nothing'}"
        yield f"Before it, {same}."
    else:
        yield f"No difference: {same}."
    for version, count in verdict.other_engines.items():
        yield f"Not compared: {counted(count, 'command')} decided by engine {version}; this is engine {verdict.engine}."
    if verdict.lost:
        yield f"Not compared: {counted(verdict.lost, 'command')} that Kafka had lost before a repair."
    if verdict.undecided:
        yield f"Not decided yet: {counted(verdict.undecided, 'command')}."


def audit_lines(report: "Report") -> Iterator[str]:
    yield from map(str, report.faults)
    found = counted(len(report.faults), "fault") if report.faults else "No faults"
    yield f"{found} in {counted(report.decisions, 'decision')} on {counted(report.commands, 'command')}."
    if report.stopped:
        yield "The audit stopped there."
    if report.undecided:
        yield f"Not decided yet: {counted(report.undecided, 'command')}."
    yield from (f"Not checked: {what}." for what in report.unchecked)
    if report.views_sequence is not None:
        yield f"The views were compared with the log at decision {report.views_sequence}."


def state_lines(state: Row) -> Iterator[str]:
    """Plain lines, which unlike a table cost little for a million allocations."""
    held, waiting = state["allocations"], state["waiting"]
    sizes = f"{counted(len(state['hosts']), 'host')}, {counted(len(held), 'allocation')}, {len(waiting):,} waiting"
    yield f"After decision {state['sequence']}, at {state['time']}: {sizes}"
    types = state["resources"]
    for name, amounts in types.items():
        yield f"  {name}: {amount_text(name, amounts['used'], types)} of {amount_text(name, amounts['total'], types)}"
    columns = [[row["name"], user_of(row) or "-", row["queue"]] for row in (*held, *waiting)]
    widths = [max(map(len, column)) for column in zip(*columns, strict=True)]
    starts = ("  ".join(map(str.ljust, cells, widths)) for cells in columns)
    for row, start in zip(held, starts, strict=False):
        notice = f"  (ends at {row['deadline']}: {row['reason']['code']})" if "deadline" in row else ""
        yield f"{start}  holds since {row['since']}  {' | '.join(map(member_text, row['members']))}{notice}"
    for row, start in zip(waiting, starts, strict=True):
        yield f"{start}  waits since {row['since']}  {row['reason']['message']}"
