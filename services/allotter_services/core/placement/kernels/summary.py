"""What a host has left, worked out once for each change instead of once for each demand."""

from allotter_services.core.model.resources import ONE
from allotter_services.core.placement.jit import inlined, step
from allotter_services.core.placement.kernels.arithmetic import scaled
from allotter_services.core.placement.kernels.layout import NONE, UNLIMITED, Array, Levels, Record, Tables


@inlined
def used_of(stock: Record, cells: Array, cells_at: int) -> int:
    used = 0
    for lot in range(stock.lots):
        used += cells[cells_at + stock.cell + lot]
    return used


@step
def summarise(tables: Tables, levels: Levels, host: int, heeds_drains: bool) -> None:
    # `standing` is written twice, and is left as it is with the earmarks counted.
    for bare in range(levels.marks[host].has_earmark, -1, -1):
        cells = levels.bare_cells if bare else levels.cells
        summary = levels.bare_summary if bare else levels.summary
        _stand(tables, cells, levels.standing, tables.hosts[host], heeds_drains)
        _sum_up(tables, cells, levels.standing, tables.hosts[host], summary[host])


@inlined
def _stand(tables: Tables, cells: Array, standing: Array, host: Record, heeds_drains: bool) -> None:
    root = host.providers_at
    for row in range(root, root + host.providers):
        provider = tables.providers[row]
        standing[row].blocked = not provider.healthy or (heeds_drains and provider.draining)
        standing[row].busy = 0
        for at in range(provider.stocks_at, provider.stocks_at + provider.stocks):
            standing[row].busy |= used_of(tables.stocks[at], cells, host.cells_at) > 0
        # A device goes whole or by its parts.
        above = provider.parent
        while above != NONE:
            if tables.providers[root + above].is_device:
                standing[row].blocked |= standing[root + above].busy
                standing[root + above].blocked |= standing[row].busy
            above = tables.providers[root + above].parent


@inlined
def _sum_up(tables: Tables, cells: Array, standing: Array, host: Record, summary: Array) -> None:
    for of_type in summary:
        of_type.largest = of_type.total = of_type.whole = of_type.capacity = 0
    for row in range(host.providers_at, host.providers_at + host.providers):
        provider, open_ = tables.providers[row], not standing[row].blocked
        spare = UNLIMITED if open_ and provider.counter != NONE else 0
        count = ONE
        for at in range(provider.stocks_at, provider.stocks_at + provider.stocks):
            stock = tables.stocks[at]
            free = max(0, stock.capacity - used_of(stock, cells, host.cells_at)) if open_ else 0
            of_type = summary[stock.type]
            of_type.largest = max(of_type.largest, min(free, stock.most))
            of_type.total += min(free, UNLIMITED - of_type.total)
            of_type.capacity += min(stock.capacity, UNLIMITED - of_type.capacity)
            if stock.type == stock.device:
                of_type.whole += open_ and not standing[row].busy and stock.capacity >= ONE
            if stock.type == provider.counter:  # it is the first of a device's stocks
                count, spare = stock.capacity, min(spare, free)
            elif stock.device == provider.counter and spare and free < stock.capacity:
                spare = min(spare, scaled(count, free, stock.capacity))
        standing[row].counter, standing[row].spare = provider.counter, spare
