"""Why a part of the log cannot be read."""

from allotter.errors import AllotterError


class BadArchive(AllotterError):
    """A file of the archive is missing, damaged or out of reach. The message names it."""


class Removed(AllotterError):
    """Neither Kafka nor an archive holds these records. `next` is the first id or offset that is left, if any is."""

    def __init__(self, message: str, next: int | None = None) -> None:
        super().__init__(message)
        self.next = next
