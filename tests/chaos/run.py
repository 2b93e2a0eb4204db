"""Streams commands through real servers while breaking them, then checks that nothing was lost or doubled.

    python -m tests.chaos.run --brokers 3 --faults 100

The seed fixes the commands and the order of the faults. Where each fault lands is up to the machine.
"""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from allotter_services.history.audit import audit_pool
from allotter_services.history.pool_log import PoolLog
from allotter_services.history.verify import verify
from allotter_services.views.reader import Views
from tests.chaos.faults import WEIGHTS, Deployment, patiently
from tests.chaos.workload import Stream
from tests.support.pools import run_apart


@dataclass
class Outcome:
    faults: Counter
    inside_transactions: int
    acknowledged: int
    decisions: int
    aborted_records: int


def run_chaos(folder, *, brokers, faults, seed):
    """Every kind of fault comes at least once. Raises AssertionError if a guarantee was broken."""
    chance = random.Random(seed)
    plan = [*WEIGHTS, *chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=faults - len(WEIGHTS))]
    chance.shuffle(plan)
    with Deployment(folder, brokers, chance) as deployment:
        with Stream(deployment.settings, seed) as stream:
            await_progress(deployment, stream)
            for number, fault in enumerate(plan, start=1):
                began = time.monotonic()
                fault(deployment)
                await_progress(deployment, stream)
                print(f"{number}/{len(plan)} {fault.__name__}: {time.monotonic() - began:.1f} s", file=sys.stderr)
        patiently(lambda: deployment.decided_offset() >= stream.last_offset, "the last command's decisions")
        decisions = check(deployment, stream.acknowledged)
        aborted = count_aborted(deployment.pool)
    names = Counter(fault.__name__ for fault in plan)
    return Outcome(names, deployment.inside_transactions, len(stream.acknowledged), decisions, aborted)


def await_progress(deployment, stream):
    """Until a command that is sent from now on is decided."""
    sent = stream.last_offset

    def ended():
        return [service.log for service in deployment.services if not service.running]

    patiently(lambda: ended() or not stream.is_alive() or deployment.decided_offset() > sent, "a new decision")
    assert stream.is_alive(), "the publisher failed"
    assert not ended(), f"a service ended by itself; see {ended()}"
    for allocator in deployment.allocators:
        log = allocator.log.read_text()
        assert "stopped serving" not in log and "made the core raise" not in log, f"see {allocator.log}"


def check(deployment, acknowledged):
    """Returns the number of decisions. Timers still run, so the log may grow by ticks meanwhile."""
    settings = deployment.settings
    with PoolLog(settings) as log:
        replies = [decision for decision in log.decisions() if decision["reply"]]
    answered = Counter((int(reply["causeoffset"]), reply["causeid"]) for reply in replies)
    unanswered = [sent for sent in acknowledged.items() if answered[sent] != 1]
    assert not unanswered, f"these offsets and ids lack exactly one reply: {unanswered[:20]}"

    with PoolLog(settings) as log:
        difference = verify(settings.pool, log.commands(), log.decisions()).difference
    assert difference is None, difference

    patiently(lambda: run_apart(view_sequence(settings)) >= int(replies[-1]["id"]), "the views to catch up")
    report = audit_pool(settings)
    assert not report.faults, report
    assert report.views_sequence >= int(replies[-1]["id"])
    return report.decisions


def count_aborted(pool):
    written = [record.offset for record in pool.records(pool.topics.decisions, isolation_level="read_uncommitted")]
    committed = {record.offset for record in pool.records(pool.topics.decisions)}
    last = max(committed)
    return sum(offset < last and offset not in committed for offset in written)


async def view_sequence(settings):
    async with Views(settings) as views:
        return (await views.of().position()).sequence


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=3)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    folder, began = Path(tempfile.mkdtemp(prefix="allotter-chaos-")), time.monotonic()
    options = vars(parser.parse_args())
    print(f"Data and logs are in {folder}, and stay there if the run fails.", file=sys.stderr)
    outcome = run_chaos(folder, **options)
    print(f"Passed in {(time.monotonic() - began) / 60:.0f} minutes: {outcome}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
