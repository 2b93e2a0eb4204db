"""Keeps a copy of one kind of object current: list, watch from there, and list again when history has run out."""

import asyncio
import logging
from collections.abc import Callable
from http import HTTPStatus
from typing import Protocol

from allotter_services.kubernetes.api.connection import Api, ApiError, Json

log = logging.getLogger(__name__)

_PAGE = 500
_WATCH_SECONDS = 60
_PAUSE_SECONDS = 1
_ABSENT_KIND_SECONDS = 10


class Copy(Protocol):
    def put(self, item: Json) -> None: ...

    def remove(self, key: str) -> None: ...

    def keep_only(self, keys: set[str]) -> None: ...


def key_of(item: Json) -> str:
    metadata = item["metadata"]
    return f"{metadata['namespace']}/{metadata['name']}" if "namespace" in metadata else str(metadata["name"])


class Watch:
    """`trouble` is None while the copy is whole and is being kept current. `on_current` is called as it becomes so."""

    def __init__(self, api: Api, path: str, copy: Copy, on_current: Callable[[], None]) -> None:
        self._api, self._path, self._copy, self._on_current = api, path, copy, on_current
        self._version: str | None = None
        self.trouble: str | None = f"listing {path}"

    async def run(self) -> None:
        while True:
            try:
                self._version = self._version or await self._list()
                self._is_current()
                await self._follow(self._version)
            except ApiError as error:
                await self._recover(error)

    async def _list(self) -> str:
        query, seen = {"limit": str(_PAGE)}, set()
        while True:
            page = await self._api.call("GET", self._path, query=query)
            for item in page["items"]:
                seen.add(key_of(item))
                self._copy.put(item)
            if not page["metadata"].get("continue"):
                self._copy.keep_only(seen)
                return str(page["metadata"]["resourceVersion"])
            query["continue"] = page["metadata"]["continue"]

    async def _follow(self, version: str) -> None:
        query = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(_WATCH_SECONDS)}
        query["resourceVersion"] = version
        async for event in self._api.stream(self._path, query=query, seconds=1.25 * _WATCH_SECONDS):
            item = event["object"]
            if event["type"] == "ERROR":
                raise ApiError(item["code"], item["message"])
            if event["type"] == "DELETED":
                self._copy.remove(key_of(item))
            elif event["type"] != "BOOKMARK":
                self._copy.put(item)
            self._version = item["metadata"]["resourceVersion"]

    async def _recover(self, error: ApiError) -> None:
        """Any failure lists again. Resuming instead would pass for current while it was still catching up."""
        self._version = None
        if error.status == HTTPStatus.NOT_FOUND:  # an API that the cluster lacks, and may get
            self._copy.keep_only(set())
            self._is_current()
            await asyncio.sleep(_ABSENT_KIND_SECONDS)
            return
        if self.trouble != str(error):
            log.warning("a watch failed, so it lists again", extra={"path": self._path, "cause": error})
        self.trouble = str(error)
        await asyncio.sleep(_PAUSE_SECONDS)

    def _is_current(self) -> None:
        self.trouble = None
        self._on_current()
