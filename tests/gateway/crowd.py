"""Many callers at once, on bare sockets: httpx would cost more than the gateway that it loads."""

import asyncio
import resource
from contextlib import contextmanager

from httpx import URL


class Connection:
    @classmethod
    async def to(cls, url):
        connection = cls()
        connection._reader, connection._writer = await asyncio.open_connection(URL(url).host, URL(url).port)
        return connection

    async def get(self, path):
        """The status. The body is left to be read."""
        self._writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        return int((await self._reader.readuntil(b"\r\n\r\n")).split()[1])

    async def read_past(self, text):
        """Discards what comes, up to and with `text`."""
        seen = b""
        while text not in seen:
            chunk = await self._reader.read(2**16)
            assert chunk, f"the answer ended before {text}"
            seen = seen[-len(text) :] + chunk

    def close(self):
        self._writer.close()


async def get_at_once(url, paths):
    """A connection for each path, and the status that each got. All connect before any asks."""
    connections = await asyncio.gather(*(Connection.to(url) for _ in paths))
    return connections, await asyncio.gather(*map(Connection.get, connections, paths))


@contextmanager
def open_files(limit=None):
    """Sets this process's soft limit, which children inherit, for a while. By default it is the hard one."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit or before[1], before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
