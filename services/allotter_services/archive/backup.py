"""Writes a pool's whole history to one file while the pool runs."""

import asyncio
from typing import BinaryIO

from rich.progress import Progress

from allotter.archive import Removed, open_archive
from allotter.envelope import decode_decision
from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.archive.backup_file import About, BackupWriter
from allotter_services.archive.checks import Causes, unsound
from allotter_services.history.pool_log import PoolLog
from allotter_services.history.shortcuts import require_in_log
from allotter_services.recovery.errors import LogLost


def back_up(settings: Settings, file: BinaryIO, progress: Progress | None = None) -> About:
    writer = BackupWriter(file)
    try:
        if archive := asyncio.run(open_archive(settings)):
            require_in_log(settings, archive)
        with PoolLog(settings, progress) as log:
            _copy(log, writer)
    except LogLost as error:
        raise unsound(error) from None
    except Removed as error:
        raise AllotterError(f"{error}; a backup needs the log from its start") from None
    return writer.finish(settings.pool)


def _copy(log: PoolLog, writer: BackupWriter) -> None:
    """The decisions are opened first, so every command that they name is there, and perhaps some that are undecided."""
    commands, offset = log.command_records(), None
    causes = Causes(commands)
    for due, record in enumerate(log.decision_records(), 1):
        try:
            decision = decode_decision(value := record.value or b"")
            if int(decision["id"]) != due:
                raise LogLost(f"the log has decision {decision['id']} at offset {record.offset}, where {due} is due")
            if offset != (offset := decision["causeoffset"]):
                writer.add_command(causes.take(decision))
        except (ValueError, TypeError, KeyError):
            raise LogLost(f"the record at offset {record.offset} of the decisions is not a decision") from None
        writer.add_decision(value)
    for command in commands:
        writer.add_command(command)
