"""Commands that move a pool's log out of Kafka and back in: archive, backup and restore."""

import asyncio
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from allotter.errors import AllotterError
from allotter.times import parse_duration
from allotter_services.cli.history_io import progress_bars
from allotter_services.cli.history_reports import counted
from allotter_services.cli.options import Kafka, Pool, settings_from
from allotter_services.cli.terminal import note

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[str, typer.Argument(help="Where to write it; - is standard output.")],
    kafka: Kafka = None,
    pool: Pool = None,
) -> None:
    """Write the pool's whole history to one file, while the pool runs."""
    from allotter_services.archive.backup import back_up

    with progress_bars(printing=False) as progress, _output(file) as output:
        about = back_up(settings_from(kafka=kafka, pool=pool), output, progress)
    note(f"Backed up {counted(about.decisions, 'decision')} and {counted(about.commands, 'command')} of {about.pool}.")


@app.command()
def restore(
    file: Annotated[str, typer.Argument(help="What `allotter backup` wrote; - is standard input.")],
    kafka: Kafka = None,
    pool: Annotated[
        str | None, typer.Option("--pool", help="A new or empty pool. Default: ALLOTTER_POOL, or the backup's own.")
    ] = None,
) -> None:
    """Write a backup into a pool that is new or empty, with the same decisions, ids and times."""
    from allotter_services.archive.backup_file import Backup
    from allotter_services.archive.restore import restore

    settings = settings_from(kafka=kafka, pool=pool)
    with _seekable_input(file) as source, progress_bars(printing=False) as progress:
        backup = Backup(source, "standard input" if file == "-" else file)
        if "pool" not in settings.model_fields_set:
            settings = settings_from(kafka=kafka, pool=backup.about.pool)
        asyncio.run(restore(settings, backup, progress))
    counts = f"{counted(backup.about.decisions, 'decision')} and {counted(backup.about.commands, 'command')}"
    note(f"Restored {counts} into the pool {settings.pool}.")


@app.command()
def archive(
    url: Annotated[str, typer.Argument(help="A folder, or an object store such as s3://bucket/allotter.")],
    keep: Annotated[str, typer.Option(metavar="DURATION", help="How much of the log stays in Kafka too.")] = "7d",
    kafka: Kafka = None,
    pool: Pool = None,
) -> None:
    """Copy the pool's log to an archive, and trim all but its latest part from Kafka."""
    from allotter_services.archive.archiver import archive_pool

    try:
        cutoff = int(time.time() * 1000) - parse_duration(keep)
    except ValueError as error:
        raise AllotterError(f"--keep: {error}") from None
    with progress_bars(printing=False) as progress:
        done = archive_pool(settings_from(kafka=kafka, pool=pool), url, cutoff, progress)
    if not done.archived:
        note("The pool has no decisions to archive.")
        return
    note(f"Archived {counted(done.added, 'decision')}; {done.place} holds those up to {done.archived}.")
    note(
        f"Kafka no longer holds those before {done.kept_from}."
        if done.kept_from > 1
        else "None is old enough to leave Kafka."
    )


@contextmanager
def _output(name: str) -> Iterator[BinaryIO]:
    """A file of that name stays as it is until the new one is whole."""
    from allotter.archive.stores import replacing

    try:
        if name == "-":
            if sys.stdout.isatty():
                raise AllotterError("a backup is not text: name a file, or redirect standard output")
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:
            is_special = (path := Path(name)).exists() and not path.is_file()  # such as a pipe
            with path.open("wb") if is_special else replacing(path.resolve()) as file:
                yield file
    except OSError as error:
        raise AllotterError(f"cannot write {name}: {error.strerror}") from None


@contextmanager
def _seekable_input(name: str) -> Iterator[BinaryIO]:
    """A backup is checked whole before it is used, so one from a pipe is first copied to a temporary file."""
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as file:
            if file.seekable():
                yield file
                return
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(file, copy)
                copy.seek(0)
                yield copy
    except OSError as error:
        raise AllotterError(f"cannot read {name}: {error.strerror}") from None
