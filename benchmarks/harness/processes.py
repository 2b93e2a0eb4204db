"""An allocator is one process, and one more for each pool."""

import psutil


def memory_of(allocator: psutil.Process) -> int:
    """Resident bytes. Pages that its processes share are split among them, and so count once."""
    return sum(process.memory_full_info().pss for process in (allocator, *allocator.children()))
