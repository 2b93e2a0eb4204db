"""A pool's books in Redis. They are one hash, so they are never lost in part.

Every write replaces the head, and is refused unless it finds the head that its writer last read or wrote. No two
states of the books have the same head. So each decision is posted once, however many accountants try and whenever one
dies.
"""

import time
from dataclasses import dataclass

import msgspec
from redis.asyncio import Redis

from allotter_services.accounts.book import COLUMNS, Book, Fields
from allotter_services.accounts.head import Head, read_head
from allotter_services.views.connection import answered
from allotter_services.views.keys import Keys
from allotter_services.views.usage import read_fields

# ARGV: the head that is expected, whether to begin anew, the age of the books in ms if they have ever been current,
# and then fields and their contents. An empty content deletes its field.
_WRITE = """#!lua
if (redis.call('HGET', KEYS[1], 'head') or '') ~= ARGV[1] then return 0 end
if ARGV[2] == '1' then redis.call('UNLINK', KEYS[1]) end
if ARGV[3] ~= '' then
  local now = redis.call('TIME')
  redis.call('HSET', KEYS[1], 'current_at', string.format('%.0f', now[1] * 1000 + now[2] / 1000 - ARGV[3]))
end
for i = 4, #ARGV, 2 do
  local field, content = ARGV[i], ARGV[i + 1]
  if content == '' then redis.call('HDEL', KEYS[1], field) else redis.call('HSET', KEYS[1], field, content) end
end
return 1
"""


class Overtaken(Exception):
    """Redis has lost the books, or another accountant has written to them."""


@dataclass(frozen=True, slots=True)
class Saved:
    head: Head
    books: list[Book]
    checkpoint: tuple[bytes, bytes] | None  # a packed ledger from before the head, and its manifest


class Store:
    """After any failure, make a new one."""

    def __init__(self, client: Redis, keys: Keys) -> None:
        self._client, self._key = client, keys.usage
        self._script = client.register_script(_WRITE)
        self._head = b""

    async def load(self) -> Saved | None:
        """None if there are no books, or they are of another format."""
        names = ["head", "ledger", "manifest", *(field for name in COLUMNS for field in Book.open_fields(name))]
        fields = await read_fields(self._client, self._key, names)
        self._head = fields["head"] or b""
        if not (head := read_head(self._head)):
            return None
        ledger, manifest = fields["ledger"], fields["manifest"]
        books = [Book.load(name, fields) for name in COLUMNS]
        return Saved(head, books, (ledger, manifest) if ledger and manifest else None)

    async def write(self, head: Head, fields: Fields, current_at: float | None) -> None:
        """Books of another build are replaced."""
        before, encoded = read_head(self._head), msgspec.json.encode(head)
        is_new = before is None or before.build != head.build
        age = "" if current_at is None else max(time.time() - current_at, 0) * 1000
        pairs = [item for field, content in (fields | {"head": encoded}).items() for item in (field, content or b"")]
        with answered(self._client):
            if not await self._script([self._key], [self._head, int(is_new), age, *pairs]):
                raise Overtaken("Redis has lost the books, or another projector has written to them")
        self._head = encoded
