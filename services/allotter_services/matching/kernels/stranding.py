"""The `least-stranded` score: how much of a host's worth to future requests a placement takes away.

A host's devices are worth two things. To each common shape that the host can still run, they are worth the whole
multiples of its share that they hold, weighted by how often the shape is asked for. And they are worth as much of
them as the host's other resources could feed at the workload's usual rate.
"""

from typing import NamedTuple

from allotter_services.ledger.resources import ONE
from allotter_services.matching.jit import inlined, step
from allotter_services.matching.kernels.layout import NONE, Array, Program, Tables, row_of

SHAPES = 16  # for each kind of device
FULL_WEIGHT = 2**16
APPRAISAL = row_of("as_of worth")


class Lesson(NamedTuple):
    """The common shapes, by kind of device. The types in `feeds` are those asked for together with devices."""

    kinds: Array  # the type that counts each kind
    feeds: Array
    rates: Array  # [kind, feed]: how much goes with one device
    least: Array  # [kind, feed, shape]: with less than this the shape cannot run
    wholes: Array  # [kind, shape]: idle devices needed
    worth: Array  # [kind, spare thousandths, shape]
    appraisals: Array  # [host, kind]: a cache
    runs: Array  # [shape]: scratch, all ones if the shape can run


@step
def loss(
    tables: Tables,
    summary: Array,
    standing: Array,
    changed_at: int,
    program: Program,
    lesson: Lesson,
    host: int,
    device: int,
) -> int:
    """The worth lost if the demand's share goes on the provider of row `device`, or with NONE, on the best one."""
    lost = 0
    for kind in range(len(lesson.kinds)):
        counter = lesson.kinds[kind]
        if not summary[host, counter].total:
            continue
        before = lesson.appraisals[host, kind]
        if before.as_of != changed_at:
            before.as_of = changed_at
            before.worth = _worth(tables, summary, standing, program.needs[:0], lesson, kind, host, NONE)
        lost += max(0, before.worth - _worth(tables, summary, standing, program.needs, lesson, kind, host, device))
    return lost


@step
def _worth(
    tables: Tables, summary: Array, standing: Array, needs: Array, lesson: Lesson, kind: int, host: int, device: int
) -> int:
    """What the host's devices of one kind are worth once the needs are taken."""
    counter, row = lesson.kinds[kind], tables.hosts[host]
    wholes, share = _devices_asked(needs, summary, host, counter)
    fed = _mark_runs(summary, needs, lesson, kind, host)
    idle, spare, worth, best_gain = -wholes, -wholes * ONE - share, 0, -(2**62)
    for at in range(row.providers_at, row.providers_at + row.providers):
        left = min(standing[at].spare, ONE)
        if not left or tables.providers[at].counter != counter:
            continue
        spare += left
        if left == ONE:
            idle += 1
            continue
        its_worth = _worth_of(lesson, kind, left)
        worth += its_worth
        if 0 < share <= left and device in (NONE, at):
            best_gain = max(best_gain, _worth_of(lesson, kind, left - share) - its_worth)
    idle_worth = _worth_of_idle(lesson, kind, idle)
    if share and idle > 0 and (device == NONE or standing[device].spare >= ONE):
        opened = _worth_of_idle(lesson, kind, idle - 1) + _worth_of(lesson, kind, ONE - share)
        best_gain = max(best_gain, opened - idle_worth)
    return worth + idle_worth + (best_gain if best_gain > -(2**62) else 0) + max(0, min(spare, fed)) * FULL_WEIGHT


@inlined
def _devices_asked(needs: Array, summary: Array, host: int, counter: int) -> tuple[int, int]:
    """Whole devices, and thousandths of a shared one."""
    wholes = share = 0
    for need in needs:
        if need.type == counter:
            wholes, share = need.whole, max(share, need.share)
        elif need.device == counter and need.share:
            per_thousandth = summary[host, need.type].capacity // max(1, summary[host, counter].capacity)
            share = max(share, need.share // max(1, per_thousandth))
    return wholes, min(share, ONE)


@inlined
def _mark_runs(summary: Array, needs: Array, lesson: Lesson, kind: int, host: int) -> int:
    """Mark the shapes that could still run, and return the thousandths of devices that could still be fed."""
    fed = 2**40
    for shape in range(SHAPES):
        lesson.runs[shape] = -1
    for feed in range(len(lesson.feeds)):
        if not summary[host, lesson.feeds[feed]].capacity:  # a shared provider may supply it
            continue
        free = summary[host, lesson.feeds[feed]].total
        for need in needs:
            free -= need.total if need.type == lesson.feeds[feed] else 0
        if lesson.rates[kind, feed]:
            fed = min(fed, min(free, 2**52) * ONE // lesson.rates[kind, feed])
        for shape in range(SHAPES):
            lesson.runs[shape] &= 0 - (lesson.least[kind, feed, shape] <= free)
    return fed


@inlined
def _worth_of(lesson: Lesson, kind: int, spare: int) -> int:
    worth = 0
    for shape in range(SHAPES):
        worth += lesson.runs[shape] & lesson.worth[kind, spare, shape]
    return worth


@inlined
def _worth_of_idle(lesson: Lesson, kind: int, idle: int) -> int:
    worth = 0
    for shape in range(SHAPES):
        worth += lesson.runs[shape] & lesson.worth[kind, ONE, shape] & (0 - (lesson.wholes[kind, shape] <= idle))
    return worth * max(0, idle)
