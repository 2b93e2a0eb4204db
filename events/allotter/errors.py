"""The errors that allotter reports in one line."""


class AllotterError(Exception):
    """A failure whose message names its cause. The command line prints it with no traceback."""


class Unreachable(AllotterError):
    """Kafka or Redis does not answer. The message names the address, without any secret."""
