"""Decision logs written by hand, and the ways to get one into Kafka or Redis."""

import asyncio
import time

from aiokafka import ConsumerRecord

from allotter import kafka
from allotter.envelope import decode_decision, encode
from allotter_services.codec.reading import apply_decision
from allotter_services.core.engine import VERSION
from allotter_services.core.state.ledger import Ledger
from allotter_services.projector.fetching import Batch, Cursor
from allotter_services.projector.replica import Replica
from allotter_services.projector.writer import Writer
from allotter_services.views.comparison import differences
from allotter_services.views.connection import connect
from allotter_services.views.keys import Keys, Table
from allotter_services.views.reader import Views
from allotter_services.views.results import NoView
from allotter_services.views.rows import entries
from tests.support.waiting import eventually


class Log:
    """`ledger` has every decision so far applied. Each is a command of its own unless `last` is false."""

    def __init__(self, settings):
        self.settings = settings
        self.ledger = Ledger()
        self.values = []
        self._committed = 0

    def decide(self, kind, last=True, **data):
        sequence = str(len(self.values) + 1)
        cause = {"causeid": sequence, "causesource": "/test", "causeoffset": sequence, "engine": VERSION}
        event = {"id": sequence, "type": f"allotter.{kind}", "time": "2026-01-01T00:00:00Z", **cause}
        self.values.append(encode(event | {"reply": last, "causelast": last, "data": data}))
        apply_decision(self.ledger, decode_decision(self.values[-1]))

    def host(self, name, reservations=()):
        gpus = [{"path": f"gpu{index}", "resources": {"gpu": 1}, "labels": {"model": "T4"}} for index in range(2)]
        providers = [{"path": "", "resources": {"cpu": 64, "memory": 262144}}, *gpus]
        self.decide("inventory.updated", name=name, report={"providers": providers, "reservations": reservations})

    def grant(self, name, provider="n1", resources=None, role=None, **more):
        claim = {"provider": provider, "resources": resources or {"cpu": 0.01}} | ({"role": role} if role else {})
        members = [{"host": provider.partition("/")[0], "claims": [claim]}]
        self.decide("allocation.granted", **self._about(name) | more, members=members)

    def queue(self, name, **more):
        self.decide("allocation.queued", **self._about(name) | more, reason={"code": "full", "message": "no GPU left"})

    def release(self, name, last=True):
        self.decide("allocation.released", last, name=name)

    def reserve(self, name, host, role, resources):
        claims = [{"provider": host, "resources": resources}]
        self.decide("reservation.created", name=name, host=host, role=role, claims=claims)

    def batch(self, start=0, end=None):
        """As a projector would fetch it, if each decision's offset were its index."""
        end = len(self.values) if end is None else end
        records = [
            ConsumerRecord("log", 0, offset, 0, 0, None, self.values[offset], None, 0, 0, ())
            for offset in range(start, end)
        ]
        return Batch(start, end, records, current_at=time.time() if end == len(self.values) else 0)

    def replica(self, end=None):
        replica = Replica(Ledger(), Cursor(0))
        replica.take(self.batch(0, end))
        return replica

    @property
    def keys(self):
        return Keys.of(self.settings.topic_prefix, self.settings.pool)

    async def commit(self):
        """Append to the pool's topic whatever is not there yet."""
        await append(self.settings, self.values[self._committed :])
        self._committed = len(self.values)

    async def show(self, age=0):
        """Publish it as the pool's view, with no projector."""
        replica = self.replica()
        replica.cursor.current_at -= age
        async with connect(self.settings) as client:
            writer = Writer(client, self.keys)
            await writer.claim()
            replica.take_changes()
            await writer.write(writer.prepare(replica, {table: entries(replica.ledger, table) for table in Table}))
            await writer.publish()

    async def is_shown(self):
        """Wait until the view equals the ledger."""

        async def equal():
            try:
                assert differences(await views.of().contents(*Table), self.ledger) == []
            except NoView:
                return False
            return True

        async with Views(self.settings) as views:
            await eventually(equal, what="the view to equal the log")

    def _about(self, name):
        identifier = str(len(self.values) + 1)
        return {"name": name, "allocation_id": identifier, "queue": "default", "owner": "/test", "request": {}}


async def append(settings, values, *, commit=True):
    """Write one transaction to a pool's decisions."""
    topic = settings.topics().decisions
    async with kafka.started(kafka.new_producer(settings, transactional_id=topic), settings) as producer:
        await producer.begin_transaction()
        await asyncio.gather(*[await producer.send(topic, value) for value in values])
        await (producer.commit_transaction() if commit else producer.abort_transaction())


def of_pool(settings, pool):
    return settings.model_copy(update={"pool": pool})
