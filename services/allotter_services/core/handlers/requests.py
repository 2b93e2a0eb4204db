"""Commands about a request: ask, ask what the answer would be, and ask why one waits."""

from allotter.commands import DryRun, Explain
from allotter_services.core.handlers.admission import Admission, admit_request, arrival
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.refusals import Rejected, unknown
from allotter_services.core.placement.occupants import leaves_at
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.scheduler.plans import Plan, Unmet
from allotter_services.core.scheduler.scheduler import Scheduler
from allotter_services.core.state.recorder import Recorder


class Requests:
    def __init__(self, recorder: Recorder, scheduler: Scheduler) -> None:
        self._recorder, self._ledger, self._scheduler = recorder, recorder.ledger, scheduler
        self._admission = Admission(recorder.ledger)

    def request(self, data: object) -> None:
        asking = self._admission.receive(data, self._recorder.source)
        answer = self._scheduler.answer(asking)
        if isinstance(answer, Plan):
            self._scheduler.carry_out(asking, answer)
        elif answer.waits:
            self._recorder.emit(events.Queued(asking, answer.reason), is_reply=True)
            if answer.goes_on:
                self._scheduler.go_on_later(asking)
        else:
            lifecycle.deny(self._recorder, asking, answer.reason)

    def dry_run(self, command: DryRun) -> None:
        try:
            asking = arrival(self._ledger, command.name, self._recorder.source, admit_request(self._ledger, command))
        except Rejected as rejected:
            preview = events.Previewed(command.name, "rejected", rejected.reason)
        else:
            preview = self._preview(asking, self._scheduler.answer(asking))
        self._recorder.emit(preview, is_reply=True)

    def explain(self, command: Explain) -> None:
        ledger = self._ledger
        if (allocation := ledger.find(command.name)) is None:
            raise unknown("live or waiting allocation", command.name)
        if allocation.name in ledger.waiting:
            earmark, reason = ledger.earmarks.get(allocation.name), self._scheduler.why_it_waits(allocation)
            (place, first), waiting = self._scheduler.place_in_queue(allocation), ledger.queue(allocation.queue).waiting
            holds, behind = tuple(earmark.by_host) if earmark else (), first.name if place > 1 else None
            start = self._scheduler.estimates.soonest_start(allocation)
            event = events.Explained(
                allocation, "waiting", allocation.since, reason, place, waiting, holds, behind, expected_start=start
            )
        elif allocation.notices:
            grant, notice = allocation.grant, allocation.notices[0]
            event = events.Explained(
                allocation, "revoking", grant.granted_at, notice.reason, grant=grant, deadline=notice.deadline
            )
        else:
            event = events.Explained(allocation, "granted", allocation.grant.granted_at, grant=allocation.grant)
        self._recorder.emit(event, is_reply=True)

    def _preview(self, asking: Allocation, answer: Plan | Unmet) -> events.Previewed:
        name, policy, now = asking.name, self._ledger.policy, self._ledger.time
        if isinstance(answer, Unmet):
            start = self._scheduler.estimates.soonest_start(asking) if answer.waits else None
            return events.Previewed(name, "queued" if answer.waits else "denied", answer.reason, expected_start=start)
        victims = tuple([victim.name for victim in answer.victims]) or None
        if answer.victims and policy.grace:
            start = min(max([leaves_at(it) for it in answer.victims]), now + policy.grace)
            return events.Previewed(name, "queued", answer.reason(), victims=victims, expected_start=start)
        if not lifecycle.is_writable(policy, answer.members):
            return events.Previewed(name, "rejected", lifecycle.too_large(policy))
        return events.Previewed(name, "granted", None, asking, answer.members, answer.alternative, victims, now)
