"""Renewals and unchanged reports that no one waits for share a transaction, and a compressed batch."""

import json

from allotter.client.outgoing import unhurried_id
from allotter_services.allocator import outbox
from allotter_services.allocator.batches import Batch
from allotter_services.allocator.sends import pack
from tests.allocator.driving import command, host, kind_of, request


def unhurried(value):
    return json.dumps(json.loads(value) | {"id": unhurried_id()}).encode()


def test_heartbeats_that_arrive_apart_are_committed_together_with_no_other_command(served):
    served.ask(host(), request("job", lease="1h"))
    beats = [host(), command("allocation.renew", name="job")] * 2

    replies = served.replies([served.send(unhurried(beat))[0] for beat in beats])

    assert list(map(kind_of, replies)) == ["inventory.updated", "allocation.renewed"] * 2
    first, *_, last = served.records(served.topics.decisions)[-4:]
    assert last.offset - first.offset < 6, "each was followed by the marker of a transaction"
    served.assert_sound()


def test_any_other_decision_or_many_heartbeats_end_the_wait():
    box, beat = outbox.Outbox(), Batch(values=[b""], is_unhurried=True)
    box.add(beat)
    assert not box.is_due
    box.add(Batch(values=[b""]))
    assert box.is_due and len(box.take()) == 2 and not box.is_due
    box.add(Batch(values=[b""] * 1000, is_unhurried=True))
    assert box.is_due


def test_only_a_commit_with_many_heartbeats_is_compressed():
    values = [host(f"n{number}") for number in range(100)]
    (plain,), (compressed,) = pack(values, 10, 2**20), pack(values, 50, 2**20)
    assert len(compressed._build()) < len(b"".join(values)) / 4 < len(plain._build()) / 4
