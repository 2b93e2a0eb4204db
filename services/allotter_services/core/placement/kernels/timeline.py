"""Rules out the hosts whose calendar leaves too little, judged by sums alone."""

from allotter_services.core.placement.jit import kernel
from allotter_services.core.placement.kernels.layout import Array, Program, Tables

STEPS = 8  # for each host. A step is a time, and then what is left of each type from then on: negative if it is closed


@kernel
def keep_clear_hosts(tables: Tables, program: Program, steps: Array, until: int, among: Array, kept: Array) -> int:
    """Write those of `among`, or of all hosts, that may have room for one member until then. Returns how many."""
    width, count = 1 + len(tables.shared_types), 0
    for place in range(len(among) or len(kept)):
        host = among[place] if len(among) else place
        first = at = host * STEPS * width
        while at < first + STEPS * width and steps[at] < until:
            at += width
        is_clear = True
        if at > first:
            left = at - width + 1
            is_clear = steps[left] >= 0
            for need in program.needs:
                is_clear &= steps[left + need.type] >= need.total or tables.shared_types[need.type]
        kept[count] = host
        count += is_clear
    return count
