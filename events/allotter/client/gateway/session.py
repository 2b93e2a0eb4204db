"""HTTP calls to the gateway, each with the token, and each failure as one line."""

import re
import ssl
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from ipaddress import ip_address
from typing import Any

import httpx
from msgspec.json import decode

from allotter.client.gateway.problems import error_of
from allotter.errors import AllotterError, Unreachable
from allotter.settings import Settings

ANSWER_SECONDS = 15
_CONNECT_SECONDS = 5
# The gateway closes an idle connection after 5 s, and a call that raced with that would fail.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2)
_REJECTED = 409  # the body is the allocator's reply


class NotSent(Unreachable):
    """No connection was made, so the call had no effect."""


class Session:
    """A path is relative to `/v1/`. A redirect is never followed, since it could take the token elsewhere."""

    def __init__(self, settings: Settings) -> None:
        url = _url_of(settings)
        self.address = str(url).rstrip("/")
        self._http = httpx.AsyncClient(
            base_url=f"{self.address}/v1/",
            headers={"Authorization": f"Bearer {_token_of(settings)}"},
            verify=_authorities(settings) if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=not _is_this_machine(url.host),  # whose calls no proxy should see
            limits=_LIMITS,
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def get(self, path: str, query: Mapping[str, Any] | None = None, *, seconds: float = ANSWER_SECONDS) -> bytes:
        with self._answered():
            return self._body(await self._http.get(path, params=query, timeout=_timeout(seconds)))

    async def post(
        self, path: str, body: bytes, query: Mapping[str, Any] | None = None, *, seconds: float = ANSWER_SECONDS
    ) -> bytes:
        headers = {"Content-Type": f"application/cloudevents{'-batch' if body.startswith(b'[') else ''}+json"}
        with self._answered():
            sent = self._http.post(path, content=body, params=query, headers=headers, timeout=_timeout(seconds))
            return self._body(await sent)

    async def stream(self, path: str, query: Mapping[str, Any], *, seconds: float) -> AsyncGenerator[bytes]:
        """The body as it comes, with at most `seconds` between its parts."""
        with self._answered():
            async with self._http.stream("GET", path, params=query, timeout=_timeout(seconds)) as response:
                if not response.headers.get("content-type", "").startswith("text/event-stream"):
                    raise error_of(await response.aread(), response.status_code, self.address)
                async for chunk in response.aiter_bytes():
                    yield chunk

    def _body(self, response: httpx.Response) -> bytes:
        is_json = response.headers.get("content-type", "").startswith("application/json")
        if is_json and (response.is_success or response.status_code == _REJECTED):
            return response.content
        raise error_of(response.content, response.status_code, self.address)

    @contextmanager
    def _answered(self) -> Iterator[None]:
        if self._http.is_closed:
            raise AllotterError("the client was closed")
        try:
            yield
        except (httpx.RequestError, ssl.SSLError) as error:
            if self._http.is_closed:
                raise AllotterError("the client was closed") from None
            kind = NotSent if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) else Unreachable
            hint = "; name its authority in ALLOTTER_GATEWAY_CA_FILE" if "CERTIFICATE_VERIFY" in str(error) else ""
            raise kind(f"the gateway at {self.address} does not answer: {str(error) or 'timed out'}{hint}") from None


async def list_pools(settings: Settings) -> list[str]:
    async with aclosing(Session(settings)) as session:
        return list(decode(await session.get("pools"))["items"])


def _url_of(settings: Settings) -> httpx.URL:
    try:
        url = httpx.URL((settings.gateway or "").strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or (url.port or 0) > 65535:
        raise AllotterError("setting gateway: write a URL such as https://HOST:8080")
    return url


def _token_of(settings: Settings) -> str:
    token = settings.token.get_secret_value().strip() if settings.token else ""
    if not re.fullmatch(r"[\x21-\x7e]+", token):  # httpx's own message would quote it
        raise AllotterError("setting token: should be ASCII characters, with no spaces")
    return token


def _authorities(settings: Settings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.gateway_ca_file)
    except OSError as error:
        raise AllotterError(f"cannot load {settings.gateway_ca_file}: {error}") from None


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _timeout(seconds: float) -> httpx.Timeout:
    return httpx.Timeout(seconds, connect=_CONNECT_SECONDS)
