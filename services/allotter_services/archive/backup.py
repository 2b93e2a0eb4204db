"""Writes a pool's whole history to one file while the pool runs."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from rich.progress import Progress

from allotter.archive import Removed
from allotter.archive.formats import Command
from allotter.envelope import decode_decision
from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.archive.backup_file import About, BackupWriter
from allotter_services.archive.causes import Causes, unsound
from allotter_services.history.pool_log import PoolLog
from allotter_services.recovery.errors import LogLost

_DECISIONS_PER_TURN = 20_000


def back_up(settings: Settings, file: BinaryIO, progress: Progress | None = None) -> About:
    """The decisions are opened first, so every command that they name is there, and perhaps some that are undecided."""
    writer, decisions, commands = BackupWriter(file), 0, 0
    try:
        with PoolLog(settings, progress) as log:
            records = log.command_records()
            causes: list[Command] = []
            values = _sound_decisions(log, Causes(records), causes)
            while added := writer.add_decisions(islice(values, _DECISIONS_PER_TURN)):
                decisions, commands = decisions + added, commands + writer.add_commands(causes)
                causes.clear()
            commands += writer.add_commands(records)
    except LogLost as error:
        raise unsound(error) from None
    except Removed as error:
        raise AllotterError(f"{error}; a backup needs the log from its start") from None
    writer.finish(about := About(settings.pool, decisions, commands))
    return about


def _sound_decisions(log: PoolLog, causes: Causes, taken: list[Command]) -> Iterator[bytes]:
    """Adds each one's command to `taken`. It applies none, so any version can back up any log."""
    offset = None
    for due, record in enumerate(log.decision_records(), 1):
        value = record.value or b""
        try:
            decision = decode_decision(value)
            if int(decision["id"]) != due:
                raise LogLost(f"the log has decision {decision['id']} at offset {record.offset}, where {due} is due")
            if decision["causeoffset"] != offset:
                offset = decision["causeoffset"]
                taken.append(causes.take(decision))
        except (ValueError, TypeError, KeyError):
            raise LogLost(f"the record at offset {record.offset} of the decisions is not a decision") from None
        yield value
