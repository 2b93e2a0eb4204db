"""The `allotter` command, with faults that a test cannot cause from outside.

While the file that HOLD names exists, no transaction commits, and a process that waits to commit one writes its id
beside it, in a file that ends with ".held". A command whose name starts with "poison" makes the core raise, once it has
changed the ledger. One whose name starts with "slow" holds the interpreter's lock for as long as the file that SLOW
names exists. KNOWS names one more type of decision, of no effect, as a later version might. A host whose name starts
with "poison" makes the core raise when it falls silent.
"""

import asyncio
import ctypes
import os
from pathlib import Path

from aiokafka import AIOKafkaProducer

from allotter.decisions import GRANTED, IGNORED
from allotter.envelope import decode_decision, encode
from allotter_services.allocator import deciding
from allotter_services.cli.main import main
from allotter_services.core.handlers import deadlines
from allotter_services.core.handlers.hosts import change_host
from allotter_services.recovery import commands

commit = AIOKafkaProducer.commit_transaction


async def held_commit(producer):
    hold = os.environ.get("HOLD", "")
    if os.path.exists(hold):
        Path(hold).with_suffix(".held").write_text(str(os.getpid()))
    while os.path.exists(hold):
        await asyncio.sleep(0.01)
    await commit(producer)


def faulty_encode(decision):
    """Compiled modules call each other directly, so the fault goes where they call Python."""
    name = decision["subject"] if decision["type"] == GRANTED else ""
    if name.startswith("poison"):
        raise ZeroDivisionError("a fault in the core")
    if name.startswith("slow"):
        # One call into C, which PyDLL makes without releasing the lock, as compiled rules and kernels do.
        ctypes.PyDLL(None).system(b'touch "$SLOW.began"; while [ -e "$SLOW" ]; do sleep 0.05; done')
    return encode(decision)


def faulty_change_host(recorder, name, event, is_reply):
    if name.startswith("poison"):
        raise ZeroDivisionError("a fault in a timer")
    change_host(recorder, name, event, is_reply)


def knowing_decode(value):
    decision = decode_decision(value)
    return decision | {"type": IGNORED} if decision["type"] == os.environ.get("KNOWS") else decision


if __name__ == "__main__":
    AIOKafkaProducer.commit_transaction = held_commit
    deciding.encode = faulty_encode
    commands.decode_decision = knowing_decode
    deadlines.change_host = faulty_change_host
    main()
