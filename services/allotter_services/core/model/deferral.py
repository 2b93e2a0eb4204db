"""Work that a command had no steps left for."""

Place = tuple[int, int]  # in a queue: the negative of a priority, and an id


class Deferral:
    def __init__(self, queues: dict[str, Place], searches: dict[str, str | None], since: int) -> None:
        self.queues = queues  # the requests of each from this place on have yet to take a turn
        # By request: the last host that it has searched, in order of name; or None if it is to take a whole turn.
        self.searches = searches
        self.since = since

    def __bool__(self) -> bool:
        return bool(self.queues or self.searches)
