import pytest

from allotter_services.core.state.duplicates import SPAN, RecentCommands
from allotter_services.core.state.ledger import Ledger
from tests.core.driver import copy_of

MINUTE = 60_000
LEAST, MOST = 2 * SPAN, 6 * SPAN


def filled(count, milliseconds_apart, recent=None):
    recent = recent or RecentCommands(LEAST, MOST)
    for reply in range(1, count + 1):
        recent.note(f"c{reply}", reply, reply * milliseconds_apart)
    return recent


def remembered(recent, count):
    """How many of the commands it knows, which must be the latest ones."""
    replies = [reply for number in range(1, count + 1) if (reply := recent.first_reply(f"c{number}"))]
    assert replies == list(range(count - len(replies) + 1, count + 1))
    return len(replies)


@pytest.mark.parametrize("count", [9 * SPAN - 1, 9 * SPAN, 9 * SPAN + 1])
@pytest.mark.parametrize(
    ("milliseconds_apart", "due"),
    [(MINUTE, LEAST), (150, 10 * MINUTE // 150), (0, MOST)],
    ids=["slow", "fast", "flood"],
)
def test_the_window_spans_both_a_count_and_ten_minutes_up_to_a_bound(count, milliseconds_apart, due):
    assert due <= remembered(filled(count, milliseconds_apart), count) <= due + 2 * SPAN


def test_a_duplicate_keeps_the_first_reply_and_a_forgotten_command_gets_a_new_one():
    recent = filled(count := 5 * SPAN, MINUTE)
    for reply, key in enumerate(["c1", f"c{count}", "c1", ""], count + 1):
        recent.note(key, reply, reply * MINUTE)
    assert [recent.first_reply(key) for key in ("c1", f"c{count}", "")] == [count + 1, count, None]


def test_a_snapshot_holds_the_window_and_forgets_at_the_same_moments():
    ledger = Ledger()
    ledger.recent = filled(count := 5 * SPAN + 7, 200)
    copy = copy_of(ledger).recent
    copy._least, copy._most = LEAST, MOST
    for reply in range(count + 1, count + 2 * SPAN):
        for recent in (ledger.recent, copy):
            recent.note(f"c{reply}", reply, reply * 200)
    assert remembered(copy, reply) == remembered(ledger.recent, reply) < reply
    assert list(copy.buckets()) == list(ledger.recent.buckets())


def test_a_command_takes_sixteen_bytes_however_long_its_id():
    recent = RecentCommands()
    for reply in range(1, 101):
        recent.note("x" * 50 + str(reply), reply, 0)
    assert sum(len(entries) for _, entries in recent.buckets()) == 1600
