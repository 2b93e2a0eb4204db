"""Writes a backup into a pool that is new or empty, or that holds the start of this same backup.

The decisions go first. Until the last decided command is back, an allocator therefore finds the commands too short and
stops the pool, even if someone unlocks it.
"""

from rich.progress import Progress

from allotter.archive.head import read_head
from allotter.errors import AllotterError
from allotter.kafka.header_names import tolerate_header_names
from allotter.settings import Settings
from allotter_services.archive import locks
from allotter_services.archive.backup_file import Backup
from allotter_services.archive.resuming import NotEmpty, Present, commands_present, find_present
from allotter_services.archive.rewriting import Rewriter, rewrite


async def restore(settings: Settings, backup: Backup, progress: Progress | None = None) -> None:
    about = backup.about
    if about.base:
        raise AllotterError("this file is from an interrupted repair; run `allotter pool repair` in its folder")
    tolerate_header_names()
    if await read_head(settings):
        raise NotEmpty(settings, "is not empty: it has an archive")
    present, was_locked = await find_present(settings, backup), await locks.is_rewriting(settings)
    if about.commands and present == Present(about.decisions, about.commands):
        if not was_locked:
            raise NotEmpty(settings, "already holds the whole of this backup")
        await locks.unlock(settings)
        return
    await locks.lock(settings)
    try:
        await write_backup(settings, backup, progress)
    except NotEmpty:  # someone began to use it a moment ago
        if not was_locked:
            await locks.unlock(settings)
        raise
    await locks.unlock(settings)


async def write_backup(settings: Settings, backup: Backup, progress: Progress | None = None) -> None:
    """Whatever of it the locked pool does not hold yet."""

    async def write(rewriter: Rewriter) -> None:
        await _write(
            rewriter, settings, backup, await find_present(settings, backup), progress or Progress(disable=True)
        )

    await rewrite(settings, write)
    if await commands_present(settings, backup) != backup.about.commands:
        raise AllotterError(f"{settings.topics().commands} does not read back as it was written; restore again")


async def _write(rewriter: Rewriter, settings: Settings, backup: Backup, present: Present, progress: Progress) -> None:
    task = progress.add_task("restoring", total=backup.about.decisions + backup.about.commands)
    skip = present.decisions
    for values in backup.decisions(settings.pool):
        if values[skip:]:
            await rewriter.write_decisions(values[skip:])
        skip = max(0, skip - len(values))
        progress.advance(task, len(values))
    skip = present.commands
    for commands in backup.commands():
        await rewriter.write_commands(commands[skip:])
        skip = max(0, skip - len(commands))
        progress.advance(task, len(commands))
    if backup.about.base and not backup.about.commands:
        await rewriter.skip_to(backup.about.base.offset)
