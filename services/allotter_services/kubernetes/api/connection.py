"""Calls to the API server, in plain JSON."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

import aiohttp
import msgspec

from allotter import AllotterError
from allotter_services.kubernetes.api.access import Access

log = logging.getLogger(__name__)

Json = dict[str, Any]

MERGE = "application/merge-patch+json"
STRATEGIC_MERGE = "application/strategic-merge-patch+json"

_CALL_SECONDS = 30.0
_WRITES_AT_ONCE = 32
_LONGEST_PAUSE_SECONDS = 5


class ApiError(AllotterError):
    """The status is 0 if there was no answer. A write may then have been made, as it may after a 5xx."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def may_pass(self) -> bool:
        return self.status in (0, HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS) or self.status >= 500

    @property
    def is_outdated(self) -> bool:
        """The object has gone or changed, which its watch is about to say."""
        return self.status in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)


class Api:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=access.tls, limit=0))
        self._credentials: dict[str, str] | None = None
        self._signing_in = asyncio.Lock()

    async def aclose(self) -> None:
        await self._http.close()

    async def call(self, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
        async with self._answer(method, path, body, **options) as answer:
            return msgspec.json.decode(await answer.read(), type=Json)

    async def stream(self, path: str, **options: Any) -> AsyncIterator[Json]:
        """One object for each line of the answer."""
        async with self._answer("GET", path, None, **options) as answer:
            rest = b""
            async for chunk in answer.content.iter_any():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    yield msgspec.json.decode(line)

    @asynccontextmanager
    async def _answer(
        self,
        method: str,
        path: str,
        body: Json | None,
        *,
        query: dict[str, str] | None = None,
        content_type: str = "application/json",
        seconds: float = _CALL_SECONDS,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        headers = {"Content-Type": content_type, "User-Agent": "allotter", **await self._sign_in()}
        url, data = self._access.server + path, None if body is None else msgspec.json.encode(body)
        timeout = aiohttp.ClientTimeout(total=seconds)
        try:
            async with self._http.request(method, url, params=query, data=data, headers=headers, timeout=timeout) as it:
                if it.status == HTTPStatus.UNAUTHORIZED:
                    self._credentials = None
                if not it.ok:
                    raise ApiError(it.status, _message(await it.read()) or f"{method} {path}: {it.status} {it.reason}")
                yield it
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
            raise ApiError(0, f"{self._access.server} does not answer: {str(error) or 'timed out'}") from None

    async def _sign_in(self) -> dict[str, str]:
        async with self._signing_in:
            if self._credentials is None:
                self._credentials = await self._access.headers()
            return self._credentials


class Writer:
    """The calls that only a leader may make. The server does not fence them, so each first checks the lease."""

    def __init__(self, api: Api, is_leading: Callable[[], bool]) -> None:
        self._api, self._is_leading = api, is_leading
        self._turns = asyncio.Semaphore(_WRITES_AT_ONCE)

    async def call(self, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
        async with self._turns:
            if not self._is_leading():
                raise ApiError(0, "this replica no longer leads")
            return await self._api.call(method, path, body, **options)

    async def insist(self, method: str, path: str, body: Json | None = None, **options: Any) -> Json:
        """Repeats a call until the server says for certain what became of it."""
        pause = 0.1
        while True:
            try:
                return await self.call(method, path, body, **options)
            except ApiError as error:
                if not error.may_pass:
                    raise
                log.warning("a call failed, and is repeated", extra={"path": path, "cause": error})
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE_SECONDS))


def _message(body: bytes) -> str | None:
    """A proxy in front of the server may answer with anything."""
    try:
        return str(msgspec.json.decode(body, type=Json)["message"])
    except (msgspec.DecodeError, KeyError):
        return None
