"""Settings for a process that reads many records and holds a large state."""

import gc
import logging

from allotter_services import native
from allotter_services.operations.garbage import collect_rarely
from allotter_services.recovery.records import skip_record_copies

log = logging.getLogger(__name__)


def tune_for_throughput() -> None:
    """Call this once all that stays for good is loaded."""
    if not native.is_in_use():
        log.warning("the core runs as Python, which is slower; with a C compiler, reinstall or run `make native`")
    skip_record_copies()
    gc.collect()
    gc.freeze()  # or each full collection would walk what is loaded for good
    collect_rarely()
