"""What each host's calendar leaves of it over time, laid out for the kernels."""

from typing import Final

import numpy as np

from allotter_services.core.placement.arena import new_table, words_of
from allotter_services.core.placement.columns import Columns
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array
from allotter_services.core.placement.kernels.timeline import STEPS
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Usage

_STEPS: Final[int] = STEPS


class StepTable:
    """Valid for one set of columns with so many rows."""

    def __init__(self, columns: Columns) -> None:
        self.columns, self.rows = columns, len(columns.by_row)
        self.steps = new_table(np.int64, self.rows * _STEPS * (1 + len(columns.type_names)))
        self.steps[:], self._words = UNLIMITED, words_of(self.steps)
        self.kept: Array = np.zeros(self.rows, np.int64)
        self.stale: dict[str, None] = {}

    def write(self, row: int, host: Host, loads: list[tuple[int, Usage]]) -> None:
        """Steps in the middle may be left out, which only rules out less."""
        columns, lots, width = self.columns.type_columns, host.lots, 1 + len(self.columns.type_names)
        at, words = row * _STEPS * width, self._words
        for moment, load in loads if len(loads) <= _STEPS else [*loads[: _STEPS - 1], loads[-1]]:
            is_closed = any(it.starts_at == moment for it in host.windows)
            words[at] = moment
            for column in range(1, width):
                words[at + column] = -1 if is_closed else 0
            for cell in range(0 if is_closed else lots.count):
                left = at + 1 + columns[lots.cell_types[cell]]
                words[left] = min(words[left] + max(0, lots.cell_sizes[cell] - load.cells[cell]), UNLIMITED)
            at += width
        if len(loads) < _STEPS:
            words[at] = UNLIMITED
