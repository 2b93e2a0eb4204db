"""The kinds of deadline."""

from enum import IntEnum


class Timer(IntEnum):
    """Timers that fall due together go in this order."""

    SILENCE = 0
    ALLOCATION = 1
    MAINTENANCE = 2
    BOOKING = 3
    MAX_WAIT = 4
