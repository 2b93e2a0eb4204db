"""Taking up a pool's books where they stop or, if they are lost or of another log, beginning them again."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from allotter import kafka
from allotter.archive import DecisionReader
from allotter.settings import Settings
from allotter_services.accounts.book import COLUMNS, Book
from allotter_services.accounts.bookkeeper import Bookkeeper
from allotter_services.accounts.head import Head
from allotter_services.core.state.ledger import Ledger
from allotter_services.projector.accountant.checkpoints import read_checkpoint
from allotter_services.projector.accountant.store import Saved
from allotter_services.projector.accountant.trail import Trail
from allotter_services.recovery.errors import BadSnapshot, LogLost
from allotter_services.recovery.follower import following

log = logging.getLogger(__name__)

_Start = Callable[[], Awaitable[tuple[Ledger, int]]]


async def open_books(settings: Settings, reader: kafka.TopicReader, saved: Saved | None) -> tuple[Trail, Bookkeeper]:
    async def checkpoint() -> tuple[Ledger, int]:
        if not (saved and saved.checkpoint):
            raise BadSnapshot("there is none")
        return read_checkpoint(*saved.checkpoint)

    async def beginning() -> tuple[Ledger, int]:
        return Ledger(remember_commands=False), 0

    async def snapshot() -> tuple[Ledger, int]:
        async with following(settings, remember_commands=False) as follower:
            return follower.ledger, follower.offset

    async def trail_to(sequence: int, start: _Start) -> Trail:
        trail = Trail(DecisionReader(reader, settings), *await start())
        await trail.reach(sequence)
        return trail

    if saved:
        head = saved.head
        for start in (checkpoint, snapshot, beginning):
            with suppress(BadSnapshot, LogLost):
                ledger = (trail := await trail_to(head.sequence, start)).ledger
                if (ledger.sequence, ledger.time, ledger.offset) == (head.sequence, head.time, head.cause):
                    return trail, Bookkeeper(ledger, head, saved.books)
        log.warning("the log does not lead to the books, which are begun again", extra={"pool": settings.pool})
    try:
        trail = await trail_to(0, beginning)
    except LogLost as error:
        log.warning("the books begin at a snapshot", extra={"pool": settings.pool, "cause": error})
        trail = await trail_to(0, snapshot)
    return trail, Bookkeeper(trail.ledger, Head(), [Book(name) for name in COLUMNS])
