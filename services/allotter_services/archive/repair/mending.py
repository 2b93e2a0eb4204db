"""Replaces a pool's topics by what was salvaged. While its file exists, a repair is unfinished and can be run again."""

import asyncio
import os
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from allotter import kafka
from allotter.archive import open_archive
from allotter.archive.head import move_head
from allotter.archive.stores import replacing
from allotter.errors import AllotterError, NoSuchPool
from allotter.kafka.pools import delete_records, delete_topics
from allotter.kafka.positions import last_record
from allotter.settings import Settings
from allotter_services.archive import locks
from allotter_services.archive.backup_file import Backup
from allotter_services.archive.repair.findings import Findings
from allotter_services.archive.repair.salvage import salvage
from allotter_services.archive.restore import write_backup
from allotter_services.archive.rewriting import fence
from allotter_services.recovery import store
from allotter_services.recovery.packing import Anchor

_ATTEMPTS = 3


class Repair:
    """Its files lie in `folder`."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings = settings
        name = f"{settings.topic_prefix}.{settings.pool}"
        self.salvaged = folder / f"{name}.repair"
        self.aside = folder / f"{name}.set-aside-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.jsonl"

    def examine(self) -> Findings:
        if asyncio.run(locks.is_rewriting(self._settings)):
            raise AllotterError(
                f"a restore or a repair of {self._settings.pool} was interrupted; run it again, a repair in the folder "
                f"that has {self.salvaged.name}. If it had written everything, `allotter pool create` unlocks the pool"
            )
        with open(os.devnull, "wb") as nowhere:
            return salvage(self._settings, nowhere, nowhere)

    def require_resumable(self) -> None:
        """The file may be of a pool of this name on another cluster, or the pool may have been unlocked and gone on."""
        if asyncio.run(locks.is_rewriting(self._settings)):
            return
        with suppress(NoSuchPool), self.salvaged.open("rb") as file:
            findings = self.examine()
            commands = chain.from_iterable(Backup(file, str(self.salvaged)).commands())
            is_later = findings.ledger.time > max((it.time for it in commands), default=findings.ledger.time)
            if findings.ledger.sequence and (is_later or not findings.faults):
                raise AllotterError(
                    f"{self.salvaged} is from an interrupted repair, but the pool {self._settings.pool} at "
                    f"{self._settings.kafka} is sound or has gone on since. Move the file away to keep the pool; "
                    "to replace the pool by the file, first delete its commands topic"
                )

    def begin(self) -> None:
        """Stop all writers, and save what there is by then."""
        settings = self._settings
        try:
            asyncio.run(locks.refuse_senders(settings))
            asyncio.run(fence(settings))
            self._save()
        except Exception:
            self.salvaged.unlink(missing_ok=True)
            asyncio.run(locks.admit_senders(settings))
            raise

    def finish(self) -> None:
        with self.salvaged.open("rb") as file:
            asyncio.run(_replace_topics(self._settings, Backup(file, str(self.salvaged))))
        self.salvaged.unlink()  # first, so that it can never replace a pool that has gone on
        asyncio.run(locks.unlock(self._settings))

    def _save(self) -> None:
        for _ in range(_ATTEMPTS):
            ends = asyncio.run(_ends(self._settings))
            with replacing(self.salvaged) as backup, replacing(self.aside) as aside:
                salvage(self._settings, backup, aside)
            if not self.aside.stat().st_size:
                self.aside.unlink()
            if ends == asyncio.run(_ends(self._settings)):
                return
        raise AllotterError("another program keeps writing to the pool; stop it, and repair again")


async def _ends(settings: Settings) -> list[int]:
    ends = []
    for topic in (settings.topics().commands, settings.topics().decisions):
        async with kafka.open_reader(settings, topic, fetch_max_wait_ms=10) as reader:
            ends.append(await reader.end())
    return ends


async def _replace_topics(settings: Settings, backup: Backup) -> None:
    topics, base, state = settings.topics(), backup.about.base, backup.state()
    if not (base and state):
        raise AllotterError("this file is a backup, and not from a repair")
    await delete_topics(settings, [topics.commands, topics.decisions, topics.snapshots])
    with suppress(AllotterError):  # it takes one more right, and an index of another log is never used
        await delete_topics(settings, [topics.index])
    await _shorten_archive(settings, base.segments)
    await locks.lock(settings)
    await write_backup(settings, backup)
    async with kafka.open_reader(settings, topics.decisions, fetch_max_wait_ms=10) as reader:
        last = await last_record(reader)
    if sequence := base.sequence + backup.about.decisions - 1:
        anchor = (
            Anchor.at(sequence, last.offset, last.value) if last else Anchor(sequence=sequence, offset=0, sha256="")
        )
        await store.write(settings, state, anchor)
    if base.sequence > 1:  # readers know by a topic's beginning that there was more; offset 0 holds only a marker
        await delete_records(settings, topics.commands, before=base.offset)
        await delete_records(settings, topics.decisions, before=1)


async def _shorten_archive(settings: Settings, segments: int) -> None:
    while (archive := await open_archive(settings)) and archive.count > segments:
        if segments:
            await move_head(settings, archive.head, replace(archive.head, last=archive.segment(segments)))
        else:
            await delete_topics(settings, [settings.topics().archive])
