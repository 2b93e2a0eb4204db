"""Settings of the interpreter and of aiokafka that hold for the whole allocator process."""

from aiokafka.producer import sender

from allotter.kafka.header_names import tolerate_header_names
from allotter_services.operations.tuning import tune_for_throughput


def tune_process() -> None:
    """Call this once the kernels are loaded."""
    tolerate_header_names()
    tune_for_throughput()
    # A transaction that follows another at once is told to retry. With aiokafka's 20 ms, each takes 28 ms, not 6.
    sender.BACKOFF_OVERRIDE = 0.001
