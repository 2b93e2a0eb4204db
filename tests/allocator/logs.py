"""Writes a pool's decisions and snapshots with no allocator, so that a test can choose where the log ends."""

from allotter.envelope import encode, read_record
from allotter_services.codec.engine import Engine
from allotter_services.recovery import store
from allotter_services.recovery.follower import following
from allotter_services.recovery.packing import Anchor, pack
from tests.support.pools import run_apart


class Scribe:
    def __init__(self, pool):
        self.pool = pool
        self.engine = Engine(pool.name)

    def decide(self, *commands):
        """Sends these commands, and gives their decisions without writing them."""
        self.pool.send(*commands)
        records = self.pool.records(self.pool.topics.commands)[-len(commands) :]
        envelopes = [read_record(record.value, record.headers, record.offset, record.timestamp) for record in records]
        return [decision for envelope in envelopes for decision in self.engine.decide(envelope)]

    def write(self, decisions):
        values = [encode(decision) for decision in decisions]
        offsets = self.pool.send(*values, topic=self.pool.topics.decisions)
        self.anchor = Anchor.at(int(decisions[-1]["id"]), offsets[-1], values[-1])

    def record(self, *commands):
        self.write(self.decide(*commands))
        return self

    def snapshot(self, **changes):
        run_apart(store.write(self.pool.settings, pack(self.engine.ledger), self.anchor.model_copy(update=changes)))
        return self


def restored(pool):
    """The ledger of the newest good snapshot."""

    async def restore():
        async with following(pool.settings) as follower:
            return follower.ledger

    return run_apart(restore())
