"""The history of one host or job, read a bounded stretch of the log at a time."""

from dataclasses import dataclass
from typing import Literal

from msgspec.json import encode

from allotter import Decision
from allotter_services.gateway.streaming.feed import Feed
from allotter_services.gateway.streaming.searching import search
from allotter_services.history.log import Stretch

Kind = Literal["host", "allocation"]

STRETCH = 20_000
_MOST = 100
_SUBJECTS = {
    "host": ("allotter.host.", "allotter.inventory."),
    "allocation": ("allotter.allocation.", "allotter.room."),
}


@dataclass(frozen=True)
class Story:
    """`decisions` are all those about the name with ids from `first` to `last`, oldest first."""

    decisions: list[Decision]
    first: int
    last: int
    is_cut_off: bool = False  # the log has lost what came before


async def story_of(feed: Feed, kind: Kind, name: str, first: int, last: int) -> Story:
    """As much of these ids as one call may read, which is the latest of them."""
    first = max(first, last - STRETCH + 1)
    written = encode(name)[:-1]  # how it starts in JSON, also as part of a provider's path
    events = await search(feed.batch, first, last, lambda event: written in event.public)
    if events is None:
        return Story([], last + 1, last, is_cut_off=True)
    found = [decision for event in events if is_about(decision := event.decision(), kind, name)]
    return Story(found[-_MOST:], int(found[-_MOST]["id"]) if len(found) > _MOST else first, last)


async def older_story(mentions: list[Stretch], feed: Feed, kind: Kind, name: str, last: int) -> Story:
    """Likewise, back from `last`, but past whatever lies outside the stretches that mention the name."""
    last = max((min(end or last, last) for first, end in mentions if first <= last), default=0)
    return await story_of(feed, kind, name, 1, last)


def is_about(decision: Decision, kind: Kind, name: str) -> bool:
    """A host's history has the work and the reservations that were placed on it."""
    if decision["type"].startswith(_SUBJECTS[kind]):
        return name == (decision["subject"].partition("/")[0] if kind == "host" else decision["subject"])
    return kind == "host" and name in _hosts_in(decision)


def _hosts_in(decision: Decision) -> set[str]:
    holders = [decision["data"], *decision["data"].get("members", ())]
    claimed = {claim["provider"].partition("/")[0] for holder in holders for claim in holder.get("claims", ())}
    return claimed | {holder["host"] for holder in holders if "host" in holder}
