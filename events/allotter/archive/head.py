"""The topic that says where a pool's archive is, and how far it reaches.

Each record names the offset that its writer expected it to get, and counts only if it got that one. So of two writers
who have seen the same head, at most one moves it, and neither needs a lock that a kill could leave held.
"""

from msgspec import Struct

from allotter import kafka
from allotter.archive.errors import BadArchive
from allotter.archive.formats import Head, seal, unseal
from allotter.errors import NoSuchPool
from allotter.kafka.connections import OUTAGE_SECONDS
from allotter.settings import Settings

_SEARCH_STEP = 8


class Proposal(Struct):
    offset: int
    head: Head


async def read_head(settings: Settings) -> Head | None:
    """None if the pool has no archive, or none that this user may see."""
    return (await _latest(settings))[0]


async def move_head(settings: Settings, old: Head | None, new: Head) -> bool:
    """False, with nothing changed, if the head is no longer `old`."""
    topic = settings.topics().archive
    async with kafka.started(kafka.new_producer(settings, topic), settings) as producer:
        while True:
            head, end = await _latest(settings)
            if head != old:
                return False
            async with kafka.answered(settings, OUTAGE_SECONDS):
                sent = await producer.send_and_wait(topic, seal(Proposal(end, new)), partition=0)
            if sent.offset == end:
                return True


async def _latest(settings: Settings) -> tuple[Head | None, int]:
    """The head, and the topic's end."""
    topic = settings.topics().archive
    try:
        async with kafka.open_reader(settings, topic, fetch_max_wait_ms=10) as reader:
            beginning, end = await reader.beginning(), await reader.end()
            for high in range(end, beginning, -_SEARCH_STEP):
                reader.seek(max(beginning, high - _SEARCH_STEP))
                for record in reversed([it async for records in reader.read_to(high) for it in records]):
                    try:
                        proposal = unseal(record.value or b"", Proposal)
                    except ValueError:
                        raise BadArchive(f"offset {record.offset} of {topic} does not describe an archive") from None
                    if proposal.offset == record.offset:
                        return proposal.head, end
            return None, end
    except NoSuchPool:
        return None, 0
