"""From files' commands and a pool's view to a plan."""

from collections.abc import Sequence

from allotter_services.applying.configuration import plan_configuration
from allotter_services.applying.hosts import Fleet, plan_removals, plan_reports, plan_tags
from allotter_services.applying.plans import Plan
from allotter_services.applying.reservations import plan_reservations
from allotter_services.applying.wanted import CONFIGURING, Placed, Scratch, work_out
from allotter_services.history.replay import Replay
from allotter_services.views.keys import Table
from allotter_services.views.results import Contents


def tables_for(commands: Sequence[Placed]) -> tuple[Table, ...]:
    only_configure = all(command.type in CONFIGURING for _, command in commands)
    return () if only_configure else (Table.HOSTS, Table.RESERVATIONS, Table.ALLOCATIONS)


def make_plan(commands: Sequence[Placed], contents: Contents) -> Plan:
    """`contents` has the `tables_for` the commands."""
    present, fleet = contents.capacity["configuration"], Fleet(contents)
    with Replay("scratch") as replay:
        scratch = Scratch(replay, present)
        wanted = work_out(commands, scratch, present, fleet.hosts)
        if wanted.faults:
            return Plan(faults=wanted.faults)
        plan = Plan(resource_types=present["resource_types"] | wanted.configuration["resource_types"])
        last = plan_configuration(plan, present, wanted.configuration, contents.queues)
        hosts = [*plan_reports(plan, fleet, wanted), *plan_tags(plan, fleet, wanted)]
        deletions, creations = plan_reservations(plan, fleet, wanted, scratch)
        removals = list(plan_removals(plan, fleet, wanted))
    plan.stages += [stage for stage in (deletions, hosts, creations, removals, last) if stage]
    plan.hosts_left_alone = len(fleet.hosts.keys() - wanted.reports.keys()) if wanted.host_rows else 0
    return plan
