"""The `least-stranded` score: how much of a host's worth to future requests a placement takes away.

A host's devices are worth two things. To each common shape that the host can still run, they are worth the whole
multiples of its share that they hold, weighted by how often the shape is asked for. And they are worth as much of
them as the host's other resources could feed at the workload's usual rate.
"""

from dataclasses import dataclass

import numpy as np

from allotter_services.core.model.resources import ONE
from allotter_services.core.placement.bundles import Bundle, table
from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array, Levels, Program, Tables, row_of

SHAPES = 16  # for each kind of device; a set of them is a mask of bits
FULL_WEIGHT = 2**16
MOST_IDLE = 64
APPRAISAL = row_of("as_of worth")


@dataclass(frozen=True, eq=False)
class WorkloadModel(Bundle):
    """The common shapes, by kind of device. The types in `feeds` are those asked for together with devices."""

    kinds: Array = table(np.int64)  # the type that counts each kind
    feeds: Array = table(np.int64)
    rates: Array = table(np.int64, 2)  # [kind, feed]: how much goes with one device
    least: Array = table(np.int64, 3)  # [kind, feed, shape]: with less than this the shape cannot run
    with_idle: Array = table(np.int64, 2)  # [kind, idle devices]: the shapes for which they are enough
    worth: Array = table(np.int32, 4)  # [kind, spare thousandths, four shapes, subset of those four]
    appraisals: Array = table(APPRAISAL, 2)  # [host, kind]: a cache of the worth as it stands


@inlined
def loss(tables: Tables, levels: Levels, program: Program, model: WorkloadModel, host: int, device: int) -> int:
    """The worth lost if the demand's share goes on the provider of row `device`, or with NONE, on the best one."""
    lost = 0
    for kind in range(len(model.kinds)):
        if levels.summary[host, model.kinds[kind]].total:
            before = model.appraisals[host, kind]
            if before.as_of != levels.marks[host].changed_at:
                before.as_of = levels.marks[host].changed_at
                before.worth = _worth(tables, levels, program, 0, model, kind, host, NONE)
            lost += max(
                0, before.worth - _worth(tables, levels, program, len(program.needs), model, kind, host, device)
            )
    return lost


@step
def _worth(
    tables: Tables,
    levels: Levels,
    program: Program,
    needs: int,
    model: WorkloadModel,
    kind: int,
    host: int,
    device: int,
) -> int:
    """What the host's devices of one kind are worth once the first `needs` needs are taken."""
    counter, row = model.kinds[kind], tables.hosts[host]
    wholes, share = _devices_asked(levels, program, needs, host, counter)
    runnable, fed = _feed(levels, program, needs, model, kind, host)
    idle, spare, worth, best_gain = -wholes, -wholes * ONE - share, 0, -UNLIMITED
    for at in range(row.providers_at, row.providers_at + row.providers):
        left = min(levels.standing[at].spare, ONE) if levels.standing[at].counter == counter else 0
        spare += left
        idle += left == ONE
        if 0 < left < ONE:
            its_worth = _worth_to(model, kind, runnable, left)
            worth += its_worth
            if 0 < share <= left and device in (NONE, at):
                best_gain = max(best_gain, _worth_to(model, kind, runnable, left - share) - its_worth)
    idle_worth = _worth_of_idle(model, kind, runnable, idle)
    if share and idle > 0 and (device == NONE or levels.standing[device].spare >= ONE):
        opened = _worth_of_idle(model, kind, runnable, idle - 1) + _worth_to(model, kind, runnable, ONE - share)
        best_gain = max(best_gain, opened - idle_worth)
    return worth + idle_worth + (0 if best_gain == -UNLIMITED else best_gain) + max(0, min(spare, fed)) * FULL_WEIGHT


@inlined
def _devices_asked(levels: Levels, program: Program, needs: int, host: int, counter: int) -> tuple[int, int]:
    """Whole devices, and thousandths of a shared one."""
    wholes = share = 0
    for at in range(needs):
        need = program.needs[at]
        if need.type == counter:
            wholes, share = need.whole, max(share, need.share)
        elif need.device == counter and need.share:
            per_thousandth = levels.summary[host, need.type].capacity // max(1, levels.summary[host, counter].capacity)
            share = max(share, need.share // max(1, per_thousandth))
    return wholes, min(share, ONE)


@inlined
def _feed(levels: Levels, program: Program, needs: int, model: WorkloadModel, kind: int, host: int) -> tuple[int, int]:
    """The shapes that could still run, and the thousandths of devices that could still be fed."""
    runnable, fed = 2**SHAPES - 1, UNLIMITED
    for feed in range(len(model.feeds)):
        has = levels.summary[host, model.feeds[feed]]
        if not has.capacity:  # a shared provider may supply it
            continue
        free = has.total
        for at in range(needs):
            free -= program.needs[at].total if program.needs[at].type == model.feeds[feed] else 0
        if model.rates[kind, feed]:
            fed = min(fed, max(0, min(free, 2**52)) * ONE // model.rates[kind, feed])
        for shape in range(SHAPES):
            runnable &= ~((model.least[kind, feed, shape] > free) << shape)
    return runnable, fed


@inlined
def _worth_to(model: WorkloadModel, kind: int, shapes: int, spare: int) -> int:
    worth = 0
    for four in range(SHAPES // 4):
        worth += model.worth[kind, spare, four, (shapes >> 4 * four) & 15]
    return worth


@inlined
def _worth_of_idle(model: WorkloadModel, kind: int, shapes: int, idle: int) -> int:
    return idle * _worth_to(model, kind, shapes & model.with_idle[kind, min(idle, MOST_IDLE)], ONE) if idle > 0 else 0
