"""Connecting to Redis, and saying in one line why it cannot be used."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar
from weakref import WeakKeyDictionary

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.connection import AbstractConnection

from allotter.errors import AllotterError, Unreachable
from allotter.settings import Settings

ANSWER_SECONDS = 5
_CONNECTIONS = 16
_LIFETIME_SECONDS = 3


class _Pool(BlockingConnectionPool):
    """Callers queue for a connection, and an old connection is made anew before it is used.

    A failover moves the address, but leaves open connections on the old server. That one may refuse writes, or go on
    taking them, or serve a view that no longer changes, so no one error tells.
    """

    _connected_at: ClassVar[WeakKeyDictionary[AbstractConnection, float]] = WeakKeyDictionary()

    async def ensure_connection(self, connection: AbstractConnection) -> None:
        if time.monotonic() > self._connected_at.get(connection, 0) + _LIFETIME_SECONDS:
            self._connected_at[connection] = time.monotonic()
            await connection.disconnect(nowait=True)
        await super().ensure_connection(connection)


def connect(settings: Settings, *, seconds: float = ANSWER_SECONDS) -> Redis:
    """A client that connects when it is first used, and waits `seconds` for each answer."""
    try:
        pool = _Pool.from_url(
            settings.redis,
            max_connections=_CONNECTIONS,
            timeout=2 * seconds,
            socket_connect_timeout=ANSWER_SECONDS,
            socket_timeout=seconds,
            encoding_errors="surrogatepass",  # a name that is not Unicode is merely not found
        )
        pool.connection_class(**pool.connection_kwargs)  # checks the URL's options
    except (ValueError, TypeError, exceptions.RedisError):
        # The library's own message may quote the password.
        raise AllotterError("setting redis: write a URL such as redis://HOST:6379/0 or rediss://HOST:6379") from None
    return Redis.from_pool(pool)


async def ping(client: Redis) -> None:
    with answered(client):
        await client.ping()


@contextmanager
def answered(client: Redis) -> Iterator[None]:
    """Turn a failure into one line that names the server."""
    cancellations = _cancellations()
    try:
        yield
    except exceptions.AuthenticationError:
        raise Unreachable(f"Redis at {_address(client)} refused the user name or password, or needs one") from None
    except (exceptions.ConnectionError, exceptions.TimeoutError, OSError) as error:
        raise Unreachable(f"cannot reach Redis at {_address(client)}: {error}") from None
    except exceptions.RedisError as error:
        raise Unreachable(f"cannot use Redis at {_address(client)}: {error}") from None
    finally:
        # The client sends with `asyncio.wait_for`, which before Python 3.12 often swallows a cancellation.
        if _cancellations() > cancellations:
            raise asyncio.CancelledError


def _cancellations() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0


def _address(client: Redis) -> str:
    options = client.connection_pool.connection_kwargs
    return options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"
