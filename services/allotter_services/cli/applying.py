"""The course of `allotter apply`: show the difference, ask, and send."""

import asyncio
from collections.abc import Sequence

from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.applying.live import read_pool, send_stages
from allotter_services.applying.planning import make_plan, tables_for
from allotter_services.applying.plans import Plan
from allotter_services.applying.wanted import Placed, read_commands
from allotter_services.cli.configuration_text import change_lines
from allotter_services.cli.history_reports import counted
from allotter_services.cli.questions import is_agreed
from allotter_services.cli.terminal import note, say


def apply_files(settings: Settings, paths: list[str], *, dry_run: bool, yes: bool) -> None:
    if not (commands := list(read_commands(paths))):
        raise AllotterError("the files hold no commands")
    plan = _plan(settings, commands)
    for change in plan.changes:
        for line in change_lines(change, plan.resource_types):
            say(line)
    if plan.faults:
        for fault in plan.faults:
            note(fault)
        raise AllotterError(f"nothing was changed, because of {counted(len(plan.faults), 'fault')}")
    if plan.hosts_left_alone:
        note(f"Left alone: {counted(plan.hosts_left_alone, 'host')} that the files do not report.")
    if not plan.changes:
        note("Nothing to change.")
    elif dry_run:
        note(f"Would make {counted(len(plan.changes), 'change')}.")
    else:
        if not yes and any(change.needs_consent for change in plan.changes):
            _ask(settings, commands, plan, can_answer="-" not in paths)
        _send(settings, plan)


def _plan(settings: Settings, commands: Sequence[Placed]) -> Plan:
    return make_plan(commands, asyncio.run(read_pool(settings, tables_for(commands))))


def _ask(settings: Settings, commands: Sequence[Placed], plan: Plan, *, can_answer: bool) -> None:
    if not (can_answer and is_agreed("This removes or revokes what is marked - or !. Go on?")):
        raise AllotterError("nothing was changed; to remove or revoke anything, answer yes or pass --yes")
    present = _plan(settings, commands)
    if (present.changes, present.stages, present.faults) != (plan.changes, plan.stages, []):
        raise AllotterError("nothing was changed, because the pool changed meanwhile; run it again")


def _send(settings: Settings, plan: Plan) -> None:
    accepted, refusals = asyncio.run(send_stages(settings, plan.stages))
    for reply in refusals:
        note(f"{reply['subject']}: {reply['type'].split('.')[-1]}: {reply['data']['reason']['message']}")
    if refusals:
        done = "only a part was applied; --dry-run shows what is left" if accepted else "nothing was changed"
        raise AllotterError(done)
    note(f"Made {counted(len(plan.changes), 'change')}.")
