"""A log's commands in a temporary file, since a pipe or a live pool gives them only once."""

import pickle
from collections.abc import Iterable, Iterator
from pathlib import Path

from allotter.envelope import Envelope

_YEAR = 365 * 86_400_000


class Spool:
    """Any number of readers may iterate over it at once. Its times never run backwards, like a ledger's."""

    def __init__(self, commands: Iterable[Envelope], path: Path) -> None:
        self._path = path
        self._count = self.start = self.end = 0
        with path.open("wb") as file:
            for it in commands:
                # Commands with no time stand at 1970, and the years from then to the first time are no part of the log.
                if not self.end and (it.time > _YEAR or not self._count):
                    self.start = it.time
                self.end = max(self.end, it.time)
                pickle.dump((it.offset, self.end, it.source, it.id, it.type, it.data, it.fault), file)
                self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Envelope]:
        with self._path.open("rb") as file:
            for _ in range(self._count):
                yield Envelope(*pickle.load(file))
