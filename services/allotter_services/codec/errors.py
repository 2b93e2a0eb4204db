"""What the ledger refuses."""

from allotter.errors import AllotterError


class TooOld(AllotterError):
    """A later version wrote a decision that this one cannot apply. To pass over it would give a wrong state."""


def unknown_type(sequence: int | str, kind: str) -> TooOld:
    return TooOld(
        f"this version of allotter is too old for the log: decision {sequence} has the unknown type {kind!r:.200}; "
        "upgrade it"
    )
