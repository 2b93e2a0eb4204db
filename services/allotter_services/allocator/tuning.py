"""Settings of the interpreter and of aiokafka that hold for the whole allocator process."""

import gc
import sys

from aiokafka.producer import sender

from allotter.kafka.header_names import tolerate_header_names


def tune_process() -> None:
    """Call this once the kernels are loaded."""
    tolerate_header_names()
    # A transaction that follows another at once is told to retry. With aiokafka's 20 ms, each takes 28 ms, not 6.
    sender.BACKOFF_OVERRIDE = 0.001
    # A commit takes the interpreter's lock from the deciding thread dozens of times, and waits this long each time.
    sys.setswitchinterval(0.002)
    # A full collection walks every object and stops every thread. Leave out what is loaded for good, and wait for a
    # million new objects before each, so that a state of steady size has none.
    gc.collect()
    gc.freeze()
    gc.set_threshold(10_000, 5, 20)
