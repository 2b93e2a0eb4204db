"""The `allotter` command, with faults that a test cannot cause from outside.

While the file that HOLD names exists, no transaction commits. A command whose name starts with "poison" makes the core
raise, once it has changed the ledger. One whose name starts with "slow" takes longer than a session.
"""

import asyncio
import os
import time

from aiokafka import AIOKafkaProducer

from allotter_services.cli.main import main
from allotter_services.rules.engine import Engine

commit, decide = AIOKafkaProducer.commit_transaction, Engine.decide


async def held_commit(producer):
    while os.path.exists(os.environ.get("HOLD", "")):
        await asyncio.sleep(0.01)
    await commit(producer)


def faulty_decide(engine, envelope):
    decisions = decide(engine, envelope)
    name = str(envelope.data.get("name")) if isinstance(envelope.data, dict) else ""
    if name.startswith("poison"):
        raise ZeroDivisionError("a fault in the core")
    deadline = time.monotonic() + (4 if name.startswith("slow") else 0)
    while time.monotonic() < deadline:
        pass
    return decisions


if __name__ == "__main__":
    AIOKafkaProducer.commit_transaction = held_commit
    Engine.decide = faulty_decide
    main()
