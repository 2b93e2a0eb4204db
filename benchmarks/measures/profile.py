"""Where the processor time goes, from a command's bytes to its decisions' bytes.

The stack is sampled on a timer, since a tracing profiler would inflate Python against the kernels.
"""

import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from allotter.envelope import encode, read_record
from benchmarks.harness.churn import Churn, confirm_mix
from benchmarks.harness.commands import record_value
from benchmarks.harness.core import Core
from benchmarks.report import Row
from benchmarks.run import Run, confirm

# A sample goes to the innermost function whose full name starts with one of these, and to the first that does.
_STAGES = {
    "allotter.envelope.read_record": "reading JSON",
    "allotter.envelope.encode": "writing JSON",
    "allotter.commands": "validating and resolving",
    "allotter_services.rules.resolving": "validating and resolving",
    "allotter_services.matching": "matching",
    "allotter_services.rules.sharing": "serving the backlog",
    "allotter_services.ledger": "the ledger",
    "allotter_services.rules": "other rules, and building decisions",
}
_SAMPLE_SECONDS = 0.001


def measure(run: Run) -> Iterator[Row]:
    churn = Churn(run.trace)
    core, kinds = Core(*churn.filling), []
    mix = enumerate(churn.take(run.size(60_000, quick=400)), core.now + 1)
    records = [(number, record_value(command, number)) for number, command in mix]
    began = time.process_time()
    with _sampling() as samples:
        for number, value in records:
            for decision in core.engine.decide(read_record(value, (), number, number)):
                encode(decision)
                kinds.append(decision["type"])
    each = (time.process_time() - began) / len(kinds) * 1e6
    confirm_mix(Counter(kinds))
    confirm(samples, "the stack is sampled")
    for stage, count in samples.most_common():
        share = count / samples.total()
        yield Row(f"A decision's time: {stage}", f"{share * each:.1f} of {each:.1f} µs", 100 * share, "%")


@contextmanager
def _sampling() -> Iterator[Counter[str]]:
    samples: Counter[str] = Counter()

    def sample(_: int, innermost: FrameType | None) -> None:
        names = (f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}" for frame, _ in walk_stack(innermost))
        stages = (stage for name in names for start, stage in _STAGES.items() if name.startswith(start))
        samples[next(stages, "the measuring loop")] += 1

    previous = signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, _SAMPLE_SECONDS, _SAMPLE_SECONDS)
    try:
        yield samples
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
