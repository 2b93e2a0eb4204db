"""How often a process that holds a ledger looks for garbage."""

import gc


def collect_rarely() -> None:
    """The core makes few cycles, and a collection stops every thread.

    Most of a large search or a cache is gone again before the first threshold. A full collection waits for over a
    million new objects, so a state of steady size has none.
    """
    gc.set_threshold(200_000, 1, 2)
