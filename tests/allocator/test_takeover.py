"""Allocators whose session is far too long to wait for, so that only the pulse can move a pool."""

import os
import signal

from aiokafka import TopicPartition

from allotter_services.allocator.lookout import Silences
from allotter_services.allocator.pulse import Pulse
from tests.allocator.driving import host, kind_of, release, request
from tests.support.waiting import wait_until

FLAGS = ("--session-timeout", 300, "--takeover-after", 1.5)
REMOVED = "removed a silent allocator"


def await_pulse(pool):
    group, decisions = f"{pool.settings.topic_prefix}.allocators", TopicPartition(pool.topics.decisions, 0)

    def last():
        return pool.administer(lambda admin: admin.list_consumer_group_offsets(group, partitions=[decisions]))

    before = last()
    wait_until(lambda: last() != before)


def test_a_standby_takes_over_from_a_frozen_or_killed_owner_without_waiting_for_its_session(pool, start_allocator):
    first = start_allocator(*FLAGS)
    pool.ask(host(cpu=1), request("a"), request("b"))
    second = start_allocator(*FLAGS)

    def settled_owner():
        wait_until(lambda: first.ready() and second.ready())
        for _ in range(2):  # the first may be of the generation before
            await_pulse(pool)
        return first if first.has_role("owner", pool.name) else second

    frozen = settled_owner()
    terms = len(frozen.logged("took over"))
    os.kill(frozen.pid, signal.SIGSTOP)
    assert kind_of(pool.ask(release("a"))[0]) == "allocation.released"
    os.kill(frozen.pid, signal.SIGCONT)
    wait_until(lambda: len(frozen.logged("took over")) > terms)
    settled_owner().kill()

    assert kind_of(pool.ask(release("b"))[0]) == "allocation.released"
    assert len((second if frozen is first else first).logged(REMOVED)) >= 2
    pool.assert_sound()


def pulse(number):
    return Pulse("owner", 1, number, patience=1.0)


def looks_until_overdue(silences, number, seconds):
    return next((look for look in range(100) if silences.note([pulse(number)], seconds)), None)


def test_a_pulse_is_overdue_once_it_has_stood_for_its_patience():
    silences = Silences()
    assert not any(silences.note([pulse(look // 4)], 0.25) for look in range(40))
    assert looks_until_overdue(silences, 10, 0.25) == 4


def test_a_stall_of_the_lookout_itself_is_not_counted_as_silence():
    assert looks_until_overdue(Silences(), 0, 60) == 3


def test_after_an_outage_an_owner_is_watched_only_from_its_next_pulse():
    silences = Silences()
    silences.note([pulse(0)], 0.25)
    silences.excuse()
    assert looks_until_overdue(silences, 1, 0.25) is None
    assert looks_until_overdue(silences, 2, 0.25) == 4
