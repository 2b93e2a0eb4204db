"""An endless, seeded stream of commands that keeps a small cluster contended, and a thread that publishes it."""

import asyncio
import itertools
import json
import random
import threading

from aiokafka.errors import KafkaError

from allotter import kafka
from allotter.envelope import UNHURRIED
from allotter.errors import AllotterError

HOSTS = 20
_NAMES = 300
_QUEUES = {"a": {"guarantee": {"gpu": "25%"}}, "b": {"guarantee": {"gpu": "10%"}, "limit": {"gpu": "60%"}}}
_BURST = 8


def commands(seed):
    """Pairs of an id and a record. Some records are sent twice, and some are broken."""
    chance = random.Random(seed)
    setup = [("pool.configure", {"queues": _QUEUES, "policy": {"grace": "1s", "hold_after": "5s"}})]
    setup += [_report(number) for number in range(HOSTS)]
    for number, (kind, data) in enumerate(itertools.chain(setup, iter(lambda: _next_command(chance), None))):
        identifier = f"{number}{UNHURRIED * (number % 2)}"
        event = {"specversion": "1.0", "id": identifier, "source": "/chaos", "type": f"allotter.{kind}", "data": data}
        value = json.dumps(event).encode()
        yield event["id"], value
        if chance.random() < 0.02:
            yield chance.choice([(event["id"], value), ("", value[:-5])])


def _report(number):
    resources = {"cpu": 64, "memory": "256Gi", "gpu": 8, "gpu_memory": "16Gi"}
    return "inventory.update", {"name": f"n{number}", "resources": resources, "labels": {"rack": f"r{number % 4}"}}


def _next_command(chance):
    job, number = {"name": f"job-{chance.randrange(_NAMES)}"}, chance.randrange(HOSTS)
    host = {"name": f"n{number}"}
    weighted = [
        (450, ("allocation.request", job | _request(chance))),
        (450, ("allocation.release", job)),
        (50, ("allocation.renew", job)),
        (25, _report(number)),
        (20, ("host.resume", host)),
        (3, ("host.drain", host | {"deadline": "1s"})),
        (2, ("inventory.remove", host)),
    ]
    weights, choices = zip(*weighted, strict=True)
    return chance.choices(choices, weights)[0]


def _request(chance):
    request = {
        "queue": chance.choice(list(_QUEUES)),
        "priority": int(chance.random() < 0.05),
        "resources": {"cpu": chance.choice([1, 4, 8]), "gpu": chance.choice([0, 0.25, 0.5, 1, 2, 4])},
    }
    extras = [{}, {}, {"lease": "2s"}, {"duration": "3s"}, {"max_wait": "2s"}, {"count": 4, "colocate": "rack"}]
    return request | chance.choice(extras)


class Stream(threading.Thread):
    """`acknowledged` maps each offset that Kafka confirmed to the id sent there. What fails is sent again.

    It sends a burst whenever it is prodded, and otherwise one every `pause` seconds.
    """

    def __init__(self, settings, seed, pause=3):
        super().__init__(daemon=True)
        self.acknowledged = {}
        self.last_offset = -1
        self._settings, self._pause = settings, pause
        self._commands = commands(seed)
        self._unconfirmed = []
        self._ending, self._prodded = threading.Event(), threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.end()

    def end(self):
        self._ending.set()
        self.prod()
        self.join()

    def prod(self):
        self._prodded.set()

    def run(self):
        asyncio.run(self._publish())

    async def _publish(self):
        while not self._ending.is_set():
            try:
                async with kafka.started(kafka.new_producer(self._settings), self._settings) as producer:
                    while not self._ending.is_set():
                        await self._send_burst(producer)
                        await asyncio.to_thread(self._prodded.wait, self._pause)
                        self._prodded.clear()
            except (AllotterError, KafkaError):
                await asyncio.sleep(0.5)

    async def _send_burst(self, producer):
        burst = self._unconfirmed = self._unconfirmed or list(itertools.islice(self._commands, _BURST))
        async with kafka.answered(self._settings):
            sends = [await producer.send(self._settings.topics().commands, value) for _, value in burst]
            for (identifier, _), sent in zip(burst, await asyncio.gather(*sends), strict=True):
                assert sent.offset not in self.acknowledged, f"Kafka acknowledged offset {sent.offset} twice"
                self.acknowledged[sent.offset] = identifier
                self.last_offset = sent.offset
        self._unconfirmed = []
