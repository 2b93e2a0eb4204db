"""How an allocator runs. Nothing here changes a decision."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Options:
    # The least that a broker allows unless it is configured otherwise.
    session_seconds: float = 6.0
    # After so long without a pulse, the other allocators do not wait for the session to end.
    silence_seconds: float = 1.5
    snapshot_seconds: float = 30.0
    standby: bool = True
