"""Finds a pool's archive at a URL: the one that it has, a copy of that, one that Kafka has forgotten, or a new one."""

import asyncio
import uuid
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec.structs import replace

from allotter import kafka
from allotter.archive import Archive, BadArchive, open_archive
from allotter.archive.formats import Head, Segment, digest, unseal
from allotter.archive.head import move_head
from allotter.archive.stores import Store, open_store
from allotter.errors import AllotterError
from allotter.kafka.pools import create_topic
from allotter.kafka.positions import first_record
from allotter.settings import Settings


async def locate(settings: Settings, url: str) -> Archive:
    store = _durable_store(url)
    while True:
        archive = await open_archive(settings)
        if archive and archive.head.url == store.url:
            await create_topic(settings, settings.topics().archive)  # which corrects its settings
            return archive
        found = await asyncio.to_thread(_copy_of, archive, store) if archive else await _forgotten(settings, store)
        if found is None:
            return Archive(Head(store.url, f"{settings.pool}-{uuid.uuid4().hex[:12]}"))
        await create_topic(settings, settings.topics().archive)
        await move_head(settings, archive.head if archive else None, found)


def _durable_store(url: str) -> Store:
    scheme, is_url, _ = url.partition("://")
    if not url.strip():
        raise AllotterError("give a folder, or a URL such as s3://bucket/allotter")
    if is_url and (scheme == "memory" or "::" in url):
        raise AllotterError("an archive must outlive this process: give a folder, or one plain URL")
    if is_url and (urlsplit(url).password or urlsplit(url).query):
        raise AllotterError("the URL is kept in Kafka for every reader, so it may hold no password and no query")
    return open_store(url)


def _copy_of(archive: Archive, store: Store) -> Head:
    """Raises unless every file is there and sound, since the old ones may be deleted next."""
    copy = Archive(replace(archive.head, url=store.url))
    try:
        for segment in map(copy.segment, range(1, copy.count + 1)):
            states = (segment.checkpoint, segment.full_checkpoint)
            own = [it.file for it in states if it and it.segment == segment.number]
            for file in (segment.decisions, segment.commands, segment.names, *own):
                copy.read(file)
    except BadArchive as error:
        raise AllotterError(
            f"the pool's archive is at {archive.head.url}; to move it, first copy the whole of {archive.head.folder} "
            f"from there ({error})"
        ) from None
    return copy.head


async def _forgotten(settings: Settings, store: Store) -> Head | None:
    """The archive of this very log, if that is trimmed and the topic with its head is gone."""
    async with kafka.open_reader(settings, settings.topics().decisions, fetch_max_wait_ms=10) as reader:
        if not await reader.beginning():
            return None
        for folder, last in await asyncio.to_thread(_last_segments, store, settings.pool):
            record = await first_record(reader, await kafka.seek_decision(reader, last.last))
            if record and digest(record.value) == last.sha256:
                return Head(store.url, folder, last)
    return None


def _last_segments(store: Store, pool: str) -> list[tuple[str, Segment]]:
    lasts = {name.partition("/")[0]: name for name in sorted(store.names(f"{pool}-*/*/*.json"))}
    found = []
    for folder, name in lasts.items():
        with suppress(ValueError):  # it may be another log's
            found.append((folder, unseal(store.read(name), Segment)))
    return found
