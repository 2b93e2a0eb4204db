"""What is checked before a log is copied: that each decision has its command, and that this version can follow it."""

from collections.abc import Iterator

from allotter.archive.formats import Command
from allotter.decisions import Decision
from allotter.envelope import read_record
from allotter_services.codec.errors import TooOld
from allotter_services.core.engine import VERSION
from allotter_services.recovery.errors import LogLost
from allotter_services.recovery.packing import Cause


class Causes:
    def __init__(self, commands: Iterator[Command]) -> None:
        self._commands = commands

    def take(self, decision: Decision) -> Command:
        """The next command, which must be the cause of this decision."""
        command = next(self._commands, None)
        if command is None or not is_cause(command, decision):
            raise LogLost(f"decision {decision['id']} is not on the next command that Kafka holds")
        return command


def is_cause(command: Command, decision: Decision) -> bool:
    event, cause = read_record(command.value, command.headers, command.offset, command.time), Cause.of(decision)
    return command.offset == cause.offset and cause.is_same(event.source, event.id, command.time, VERSION)


def require_known_engine(decision: Decision) -> None:
    """A state that is stored would lack whatever a later version has added to it."""
    if (engine := decision["engine"]) != VERSION and engine.isdecimal() and int(engine) > int(VERSION):
        raise TooOld(
            f"this version of allotter is too old for the log: decision {decision['id']} is of engine {engine}; "
            "upgrade it"
        )


def unsound(error: LogLost) -> LogLost:
    return LogLost(f"{error}; `allotter pool repair` shows what can be saved")
