"""Watches processes that are not this one's own children."""

import psutil

from tests.support.waiting import wait_until


def all_end(processes):
    return wait_until(lambda: all(map(_ended, processes)), what=f"the end of {processes}")


def _ended(process):
    """An orphan stays a zombie where nothing reaps it, as in some containers."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
