"""Settings for a process that reads many records and holds a large state."""

import gc
import logging

from allotter_services import native
from allotter_services.recovery.records import skip_record_copies

log = logging.getLogger(__name__)


def tune_for_throughput() -> None:
    """Call this once all that stays for good is loaded."""
    if not native.is_in_use():
        log.warning("the core runs as Python, which is slower; with a C compiler, reinstall or run `make native`")
    skip_record_copies()
    # A full collection walks every object and stops every thread. Leave out what is loaded for good, and wait for a
    # million new objects before each, so that a state of steady size has none.
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000, 2, 10)
