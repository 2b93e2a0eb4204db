"""A figure that changes in steps, and its mean over any period."""

from array import array
from bisect import bisect_right


class Series:
    """It is 0 until it is first set."""

    def __init__(self) -> None:
        self._times, self._values, self._areas = array("q", [-1]), array("d", [0]), array("d", [0])

    def set(self, time: int, value: float) -> None:
        if time == self._times[-1]:
            self._values[-1] = value
        elif float(value) != self._values[-1]:
            self._areas.append(self._area(time))
            self._times.append(time)
            self._values.append(value)

    def at(self, time: int) -> float:
        return self._values[bisect_right(self._times, time) - 1]

    def mean(self, start: int, end: int) -> float:
        return (self._area(end) - self._area(start)) / (end - start) if end > start else 0

    def changes(self, start: int, end: int) -> list[int]:
        """`start`, and each time up to `end` at which it changed."""
        return [start, *self._times[bisect_right(self._times, start) : bisect_right(self._times, end)]]

    def _area(self, time: int) -> float:
        step = bisect_right(self._times, time) - 1
        return self._areas[step] + self._values[step] * (time - self._times[step])
