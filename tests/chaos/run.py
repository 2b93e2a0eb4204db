"""Streams commands through real servers while breaking them, then checks that nothing was lost or doubled.

    python -m tests.chaos.run --brokers 3 --faults 100

The seed fixes the commands and the order of the faults. Where each fault lands is up to the machine.
After `--minutes`, no more faults are begun, and what has been done is checked.
"""

import argparse
import math
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from allotter_services.archive.archiver import archive_pool
from allotter_services.history.audit import audit_pool
from allotter_services.history.pool_log import PoolLog
from allotter_services.history.verify import verify
from allotter_services.views.reader import Views
from tests.chaos.deployment import Deployment, patiently
from tests.chaos.faults import NEED_REPLICAS, WEIGHTS
from tests.support import class_archive
from tests.support.pools import run_apart


@dataclass
class Outcome:
    faults: Counter
    inside_transactions: int
    acknowledged: int
    decisions: int
    aborted_records: int


def kinds_of_fault(brokers):
    return [fault for fault in WEIGHTS if brokers > 1 or fault not in NEED_REPLICAS]


def run_chaos(folder, *, brokers, faults, seed, minutes=math.inf):
    """Every kind of fault comes at least once. Raises AssertionError if a guarantee was broken."""
    chance, kinds, done = random.Random(seed), kinds_of_fault(brokers), Counter()
    plan = chance.sample(kinds, len(kinds)) + chance.choices(kinds, [*map(WEIGHTS.get, kinds)], k=faults - len(kinds))
    deadline = time.monotonic() + 60 * minutes
    with Deployment(folder, brokers, chance) as deployment:
        stream, witness = deployment.stream, deployment.witness
        deployment.await_progress()
        for fault in plan:
            if (began := time.monotonic()) > deadline:
                break
            fault(deployment)
            deployment.await_progress()
            done[fault.__name__] += 1
            print(f"{done.total()}/{len(plan)} {fault.__name__}: {time.monotonic() - began:.1f} s", file=sys.stderr)
        stream.end()
        patiently(lambda: witness.decided_offset >= stream.last_offset, "the last command's decisions")
        deployment.note_aborted()
        archived = archive_pool(deployment.settings, str(deployment.archive), cutoff=int(time.time() * 1000))
        assert archived.kept_from > 1, "the checks are to read through the archive"
        decisions = check(deployment.settings, stream.acknowledged, list(witness.seen))
    return Outcome(done, deployment.inside_transactions, len(stream.acknowledged), decisions, len(deployment.aborted))


def check(settings, acknowledged, witnessed):
    """Returns the number of decisions. Timers still run, so the log may grow by ticks meanwhile."""
    with PoolLog(settings) as log:
        decisions = list(log.decisions())
    assert decisions[: len(witnessed)] == witnessed, "the log is not what a consumer was told"
    replies = [decision for decision in decisions if decision["reply"]]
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


async def view_sequence(settings):
    async with Views(settings) as views:
        return (await views.of().position()).sequence


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--brokers", type=int, choices=(1, 3), default=3)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=math.inf)
    folder, began = Path(tempfile.mkdtemp(prefix="allotter-chaos-")), time.monotonic()
    options = vars(parser.parse_args())
    print(f"Data and logs are in {folder}, and stay there if the run fails.", file=sys.stderr)
    class_archive.use()
    outcome = run_chaos(folder, **options)
    print(f"Passed in {(time.monotonic() - began) / 60:.0f} minutes: {outcome}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
