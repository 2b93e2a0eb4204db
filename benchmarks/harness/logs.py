"""Long logs in Kafka. They are decided in this process and restored, which is quicker than an allocator."""

import asyncio
import time
from collections.abc import Iterable

from allotter.archive.formats import Command
from allotter.envelope import STRUCTURED_HEADERS, encode, read_record
from allotter.settings import Settings
from allotter_services.archive.archiver import archive_pool
from allotter_services.archive.backup_file import Backup, BackupWriter
from allotter_services.archive.restore import restore
from allotter_services.codec.engine import Engine
from benchmarks.run import Run, confirm


def write_log(run: Run, settings: Settings, commands: Iterable[bytes], milliseconds_apart: int) -> tuple[int, int]:
    """Returns the number of decisions, and the bytes of the whole log."""
    engine, size = Engine(settings.pool), 0
    with (run.folder / f"{settings.pool}.backup").open("w+b") as file:
        writer = BackupWriter(file)
        for offset, value in enumerate(commands):
            stamp = 1 + offset * milliseconds_apart
            writer.add_command(Command(offset, stamp, value, list(STRUCTURED_HEADERS)))
            size += len(value)
            for decision in map(encode, engine.decide(read_record(value, (), offset, stamp))):
                writer.add_decision(decision)
                size += len(decision)
        about = writer.finish(settings.pool)
        file.seek(0)
        asyncio.run(restore(settings, Backup(file, "the backup")))
    return about.decisions, size


def archived_bytes(run: Run, settings: Settings) -> int:
    """Archives the pool, keeping nothing in Kafka, and gives the size of all its files."""
    folder = run.folder / settings.pool
    outcome = archive_pool(settings, str(folder), cutoff=int(time.time() * 1000))
    confirm(outcome.kept_from > 0.99 * outcome.archived, "nearly all of the log has left Kafka")
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
