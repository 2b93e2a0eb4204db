"""The operator's commands about a host: labels, drains and resumes."""

from allotter.commands import ConfigureHost, Drain, Resume
from allotter.times import parse_duration
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.claims import full_path
from allotter_services.core.model.reasons import Drained
from allotter_services.core.model.refusals import Ignored, invalid, unknown
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.drains import drain_notice, first_drain
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.recorder import Recorder

NO_TAINTS = "a shared provider takes none, as requests are placed on the hosts that it serves"


def configure_host(command: ConfigureHost, recorder: Recorder) -> None:
    host, _ = find_provider(recorder.ledger, command.name)
    labels = host.labels if command.labels is None else command.labels
    traits = sorted(set(host.traits if command.traits is None else command.traits))
    taints = sorted(set(host.taints if command.taints is None else command.taints))
    if taints and host.shared_with is not None:
        raise invalid("taints", NO_TAINTS)
    change_host(recorder, host.name, events.Tagged(host.name, labels, tuple(traits), tuple(taints)))


def drain(command: Drain, recorder: Recorder) -> None:
    host, path = find_provider(recorder.ledger, command.name)
    asked = None if command.deadline is None else recorder.ledger.time + parse_duration(command.deadline)
    # Only a resume withdraws a notice, so a second drain can only bring the deadline forward.
    deadline = min((due for due in (asked, host.drains.get(path)) if due is not None), default=None)
    change_host(recorder, host.name, events.Draining(command.name, deadline))
    for allocation in list(host.allocations.values()):
        if notice := drain_notice(allocation, host, path):
            lifecycle.give_notice(recorder, allocation, notice.deadline, notice.reason)


def resume(command: Resume, recorder: Recorder) -> None:
    name, _, path = command.name.partition("/")
    host = recorder.ledger.hosts.get(name)
    if host is None or path not in host.drains or command.name != full_path(name, path):
        find_provider(recorder.ledger, command.name)
        raise Ignored("nothing_to_do", f"there is no drain of {command.name!r} itself")
    change_host(recorder, name, events.Resumed(command.name))
    for allocation in list(host.allocations.values()):
        if any(notice.reason == Drained(provider=command.name) for notice in allocation.notices):
            lifecycle.replace_notice(recorder, allocation, "drained", first_drain(recorder.ledger, allocation))


def change_host(recorder: Recorder, name: str, event: events.Event, is_reply: bool = True) -> None:
    """Earmarks on the host are dropped first, and chosen again on the host as it then is."""
    for earmark in recorder.ledger.hosts[name].earmarks if name in recorder.ledger.hosts else ():
        lifecycle.drop_earmark(recorder, earmark)
    recorder.emit(event, is_reply)


def notify_of_drains(recorder: Recorder, allocation: Allocation) -> None:
    if notice := first_drain(recorder.ledger, allocation):
        lifecycle.give_notice(recorder, allocation, notice.deadline, notice.reason)


def find_provider(ledger: Ledger, provider: str) -> tuple[Host, str]:
    name, _, path = provider.partition("/")
    if (host := ledger.hosts.get(name)) is None:
        raise unknown("host", name)
    if path not in host.tree.index or provider != full_path(name, path):
        raise unknown("provider", provider)
    return host, path
