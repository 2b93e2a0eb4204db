"""What can be wrong with what Kafka holds."""

from allotter.errors import AllotterError


class LogLost(AllotterError):
    """The log lacks something that is needed, or contradicts itself. To go on would risk a double grant."""


class BadSnapshot(AllotterError):
    """This snapshot cannot be used. An older one, or the log, takes its place."""
