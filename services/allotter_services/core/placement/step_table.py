"""What each host's calendar leaves of it over time, laid out for the kernels."""

from typing import Final

import numpy as np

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
        self.words: Array = np.full(self.rows * _STEPS * (1 + len(columns.type_names)), UNLIMITED, np.int64)
        self.kept: Array = np.zeros(self.rows, np.int64)
        self.stale: dict[str, None] = {}

    def write(self, row: int, host: Host, loads: list[tuple[int, Usage]]) -> None:
        """Steps in the middle may be left out, which only rules out less."""
        columns, words = self.columns.type_columns, list[int]()
        for moment, load in loads[: _STEPS - 1] + loads[_STEPS - 1 :][-1:]:
            left = [0] * len(columns)
            for cell, name in enumerate(host.lots.cell_types):
                left[columns[name]] += max(0, host.lots.cell_sizes[cell] - load.cells[cell])
            is_closed = bool(host.windows) and any(it.starts_at == moment for it in host.windows)
            words += [moment] + [-1 if is_closed else min(amount, UNLIMITED) for amount in left]
        words += [UNLIMITED] * (len(loads) < _STEPS)
        start = row * _STEPS * (1 + len(columns))
        self.words[start : start + len(words)] = words
