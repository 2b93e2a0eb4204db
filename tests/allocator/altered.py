"""The `allotter` command, with faults that a test cannot cause from outside.

While the file that HOLD names exists, no transaction commits. A command whose name starts with "poison" makes the core
raise, once it has changed the ledger. One whose name starts with "slow" takes longer than a session.
"""

import asyncio
import os
import time

from aiokafka import AIOKafkaProducer

from allotter.decisions import GRANTED
from allotter.envelope import encode
from allotter_services.allocator import deciding
from allotter_services.cli.main import main

commit = AIOKafkaProducer.commit_transaction


async def held_commit(producer):
    while os.path.exists(os.environ.get("HOLD", "")):
        await asyncio.sleep(0.01)
    await commit(producer)


def faulty_encode(decision):
    """Compiled modules call each other directly, so the fault goes where they call Python."""
    name = decision["subject"] if decision["type"] == GRANTED else ""
    if name.startswith("poison"):
        raise ZeroDivisionError("a fault in the core")
    deadline = time.monotonic() + (4 if name.startswith("slow") else 0)
    while time.monotonic() < deadline:
        pass
    return encode(decision)


if __name__ == "__main__":
    AIOKafkaProducer.commit_transaction = held_commit
    deciding.encode = faulty_encode
    main()
