"""Elects one leader by a Lease, as client-go does. No clock is compared with another machine's."""

import asyncio
import math
import secrets
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus

from allotter import AllotterError
from allotter_services.kubernetes.api.connection import Api, ApiError, Json

NAMESPACE, NAME = "kube-system", "allotter"

_LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"
_TRUSTED = 2 / 3  # of a term: the leader stops before anyone else may start
_TRIES_PER_TERM = 15


class Deposed(AllotterError):
    """The lease could not be renewed in time."""


class Election:
    def __init__(self, api: Api, term: float) -> None:
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._api, self._term = api, term
        self._trusted_until = 0.0
        self._seen: tuple[str, float] = ("", 0)  # the lease's version, and since when it has been that

    def is_leading(self) -> bool:
        return time.monotonic() < self._trusted_until

    async def try_to_lead(self) -> bool:
        """Takes the lease, or else pauses."""
        if (lease := await self._read()) is None or self._is_free(lease):
            try:
                await self._hold(lease)
                return True
            except ApiError as error:
                if not error.is_outdated:
                    raise
        await asyncio.sleep(self._term / _TRIES_PER_TERM)
        return False

    async def keep_leading(self) -> None:
        cause = "it ran out"
        while self.is_leading():
            await asyncio.sleep(2 * self._term / _TRIES_PER_TERM)
            try:
                if not self._is_own(lease := await self._read()):
                    raise Deposed("lost the lease: another replica has taken it")
                await self._hold(lease)
            except ApiError as error:
                cause = str(error)
        raise Deposed(f"lost the lease: {cause}")

    async def resign(self) -> None:
        """So that another replica need not wait out the term."""
        self._trusted_until = 0
        with suppress(AllotterError):
            if self._is_own(lease := await self._read()):
                await self._write(lease, "")

    async def _hold(self, lease: Json | None) -> None:
        began = time.monotonic()
        await self._write(lease, self.identity)
        self._trusted_until = began + _TRUSTED * self._term

    def _is_own(self, lease: Json | None) -> bool:
        return lease is not None and lease["spec"].get("holderIdentity") == self.identity

    def _is_free(self, lease: Json) -> bool:
        if (version := lease["metadata"]["resourceVersion"]) != self._seen[0]:
            self._seen = (version, time.monotonic())
        has_lapsed = time.monotonic() - self._seen[1] > lease["spec"].get("leaseDurationSeconds", 0)
        return has_lapsed or lease["spec"].get("holderIdentity", "") in ("", self.identity)

    async def _read(self) -> Json | None:
        try:
            return await self._api.call("GET", f"{_LEASES}/{NAME}", seconds=self._term / 3)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    async def _write(self, lease: Json | None, holder: str) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": holder, "leaseDurationSeconds": math.ceil(self._term), "renewTime": now}
        method, path = ("PUT", f"{_LEASES}/{NAME}") if lease else ("POST", _LEASES)
        body = {"metadata": lease["metadata"] if lease else {"name": NAME}, "spec": spec}
        await self._api.call(method, path, body, seconds=self._term / 3)
