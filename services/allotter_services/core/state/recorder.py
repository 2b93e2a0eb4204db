"""Where handlers and the scheduler emit events."""

from allotter_services.core.model.events import Event
from allotter_services.core.state.apply import apply
from allotter_services.core.state.changes import Follower
from allotter_services.core.state.ledger import Ledger


class Recorder:
    """Collects the events of one command. Each is applied, and its changes followed, before the next is chosen."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.followers: list[Follower] = []
        self.events: list[Event] = []
        self.reply = 0  # the id of the event that answers the command
        self.source = ""  # who sent the command

    def begin(self, source: str) -> None:
        self.events, self.reply, self.source = [], 0, source

    def emit(self, event: Event, is_reply: bool = False) -> None:
        self.events.append(event)
        self.ledger.sequence += 1
        if is_reply:
            self.reply = self.ledger.sequence
        changes = apply(self.ledger, event)
        for follower in self.followers:
            follower.follow(changes)
