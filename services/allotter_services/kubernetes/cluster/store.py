"""The objects of one kind, by namespace/name."""

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.api.watching import key_of

log = logging.getLogger(__name__)

T = TypeVar("T")


class Store(Generic[T]):
    def __init__(self, agenda: Agenda, path: str, read: Callable[[Json], T]) -> None:
        self.path = path
        self.items: dict[str, T] = {}
        self.listeners: list[Callable[[T | None, T | None], None]] = []  # each is told the old and the new
        self._agenda, self._read = agenda, read

    def get(self, key: str) -> T | None:
        """Whatever is being looked at is looked at again when this object comes, changes or goes."""
        self._agenda.reads((self.path, key))
        return self.items.get(key)

    def put(self, item: Json) -> None:
        try:
            value = self._read(item)
        except ValueError as error:
            log.error("cannot read an object", extra={"path": self.path, "object": key_of(item), "cause": error})
            self.remove(key_of(item))
        else:
            self.replace(key_of(item), value)

    def remove(self, key: str) -> None:
        self.replace(key, None)

    def keep_only(self, keys: set[str]) -> None:
        for key in self.items.keys() - keys:
            self.remove(key)

    def replace(self, key: str, new: T | None) -> None:
        old = self.items.pop(key, None)
        if new is not None:
            self.items[key] = new
        if new != old:
            for listener in self.listeners:
                listener(old, new)
            self._agenda.changed((self.path, key))
