"""The snapshots topic. A snapshot is its chunks and then its manifest, so one that was cut short is never found."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from pydantic import ValidationError

from allotter import kafka
from allotter.kafka.connections import OUTAGE_SECONDS, new_admin
from allotter.kafka.pools import delete_records, require_topic
from allotter.kafka.producing import BATCH_BYTES
from allotter.settings import Settings
from allotter_services.codec.checkpoints import FORMAT
from allotter_services.recovery.errors import BadSnapshot
from allotter_services.recovery.packing import Anchor, Manifest, digest

log = logging.getLogger(__name__)

KEPT = 2  # the newest, and one to fall back to
_CHUNK, _MANIFEST = b"chunk", b"manifest"
_SEARCH_STEP = 4


async def newest_first(reader: kafka.TopicReader) -> AsyncGenerator[Manifest]:
    """Searches back from the topic's end, and reads no further than the caller asks."""
    beginning, high = await reader.beginning(), await reader.end()
    while high > beginning:
        low = max(beginning, high - _SEARCH_STEP)
        reader.seek(low)
        found = [record async for records in reader.read_to(high) for record in records if record.key == _MANIFEST]
        for record in reversed(found):
            try:
                manifest = Manifest.model_validate_json(record.value or b"")
            except ValidationError:
                log.warning(
                    "skipped an unreadable manifest", extra={"topic": reader.partition.topic, "offset": record.offset}
                )
            else:
                yield manifest
        high = low


async def read(reader: kafka.TopicReader, manifest: Manifest) -> bytes:
    first, last = manifest.chunks[0], manifest.chunks[-1]
    if not await reader.beginning() <= first <= last < await reader.end():
        raise BadSnapshot("some of its chunks are gone")
    wanted = set(manifest.chunks)  # a former owner's may lie among them
    reader.seek(first)
    chunks = [record async for records in reader.read_to(last + 1) for record in records if record.offset in wanted]
    return await asyncio.to_thread(b"".join, [chunk.value or b"" for chunk in chunks])


async def write(settings: Settings, packed: bytes, anchor: Anchor) -> None:
    topic = settings.topics().snapshots
    async with kafka.started(new_admin(settings), settings) as admin:
        await require_topic(settings, topic, admin.list_topics)
    async with kafka.started(kafka.new_producer(settings, topic), settings) as producer:
        send = partial(append, settings, producer, topic)
        size = min(BATCH_BYTES, producer.record_bytes)
        chunks = [await send(_CHUNK, packed[at : at + size]) for at in range(0, len(packed), size)]
        checksum = await asyncio.to_thread(digest, packed)  # on the event loop, it could hold up the owner's pulse
        manifest = Manifest(format=FORMAT, anchor=anchor, chunks=chunks, sha256=checksum)
        await send(_MANIFEST, manifest.model_dump_json().encode())


async def append(settings: Settings, producer: kafka.Producer, topic: str, key: bytes, value: bytes) -> int:
    """Returns the record's offset."""
    async with kafka.answered(settings, OUTAGE_SECONDS):
        return int((await producer.send_and_wait(topic, value, key, partition=0)).offset)


async def trim(settings: Settings) -> None:
    """Delete all but the newest snapshots."""
    async with kafka.open_reader(settings, settings.topics().snapshots) as reader:
        async with aclosing(newest_first(reader)) as manifests:
            kept = [await anext(manifests, None) for _ in range(KEPT)]
        before = min((manifest.chunks[0] for manifest in kept if manifest), default=0)
    await delete_records(settings, settings.topics().snapshots, before)
