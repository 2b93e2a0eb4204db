"""Which segments of an archive mention a name. This is a stored format.

Each segment has an index of its own names, but that of every 16th covers the last 16, and of every 256th the last 256.
An index is a hash table in pages, so a search reads one page of a few files however long the log is. A page holds a
CRC-32 of its rest, and then postings, padded with zeros: 40 bits of a name's hash, and 24 of a segment's number.
"""

import logging
import struct
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from hashlib import blake2b
from itertools import groupby
from zlib import crc32

from allotter.archive import Archive, BadArchive
from allotter.envelope import decode_decision
from allotter_services.history.names import names_in

log = logging.getLogger(__name__)

_SPANS = (256, 16, 1)
_POSTINGS_PER_PAGE = 255
_POSTINGS = struct.Struct(f"<{_POSTINGS_PER_PAGE}Q")
_CHECKSUM_BYTES = 4
_PAGE_BYTES = _CHECKSUM_BYTES + _POSTINGS.size
_SEGMENT_BITS = 24
_MOST_POSTINGS_PER_NAME = 32
_READS_AT_ONCE = 16


def build(archive: Archive, names: Iterable[str]) -> bytes:
    """The index of the segment that follows the archive's last, and that mentions these names."""
    number = archive.count + 1
    postings = _postings(names, number)
    for earlier in covering(number - 1, after=number - _span(number)):
        postings += _all_postings(archive, earlier)
    return _paged(postings)


def segments_with(archive: Archive, name: str) -> list[int]:
    """In order. A few may not mention it after all."""
    key = _key(name)

    def search(number: int) -> Iterable[int]:
        try:
            postings = _page(archive, number, key)
        except BadArchive as error:
            log.warning("%s; reading the segments that it indexes", error)
            return _covered(number)
        found = {posting & (2**_SEGMENT_BITS - 1) for posting in postings if posting >> _SEGMENT_BITS == key}
        return _covered(number) if 0 in found else found

    with ThreadPoolExecutor(_READS_AT_ONCE) as threads:
        return sorted(number for found in threads.map(search, covering(archive.count)) for number in found)


def covering(last: int, after: int = 0) -> Iterator[int]:
    """The segments whose indexes together cover these."""
    while last > after:
        yield last
        last -= _span(last)


def _postings(names: Iterable[str], number: int) -> list[int]:
    return [key << _SEGMENT_BITS | number for key in set(map(_key, names))]


def _all_postings(archive: Archive, number: int) -> Iterator[int]:
    """Those of a segment's index or, if that is damaged, of the decisions that it covers."""
    try:
        data = archive.read(archive.segment(number).names)
    except BadArchive:
        for segment in map(archive.segment, _covered(number)):
            names = {name for value in archive.decisions(segment) for name in names_in(decode_decision(value))}
            yield from _postings(names, segment.number)
    else:
        for start in range(0, len(data), _PAGE_BYTES):
            yield from filter(None, _POSTINGS.unpack_from(data, start + _CHECKSUM_BYTES))


def _key(name: str) -> int:
    """Never 0, which is padding."""
    return int.from_bytes(blake2b(name.encode(errors="replace"), digest_size=5).digest()) or 1


def _span(number: int) -> int:
    return next(span for span in _SPANS if number % span == 0)


def _covered(number: int) -> range:
    return range(number - _span(number) + 1, number + 1)


def _paged(postings: list[int]) -> bytes:
    postings = _without_common(postings)
    count = 1 + len(postings) * 3 // (2 * _POSTINGS_PER_PAGE)
    while True:
        pages: list[list[int]] = [[] for _ in range(count)]
        for posting in postings:
            pages[(posting >> _SEGMENT_BITS) % count].append(posting)
        if max(map(len, pages)) <= _POSTINGS_PER_PAGE:
            break
        count += 1 + count // 8
    packed = (_POSTINGS.pack(*page, *[0] * (_POSTINGS_PER_PAGE - len(page))) for page in pages)
    return b"".join(crc32(page).to_bytes(_CHECKSUM_BYTES, "little") + page for page in packed)


def _without_common(postings: list[int]) -> list[int]:
    """A name that is in many segments, as a host's is, gets one posting for segment 0, which stands for them all."""
    kept: list[int] = []
    for key, run in groupby(sorted(postings), key=lambda posting: posting >> _SEGMENT_BITS):
        found = list(run)
        kept += found if len(found) <= _MOST_POSTINGS_PER_NAME else [key << _SEGMENT_BITS]
    return kept


def _page(archive: Archive, number: int, key: int) -> tuple[int, ...]:
    file = archive.segment(number).names
    start = key % (file.size // _PAGE_BYTES) * _PAGE_BYTES
    page = archive.read_part(file, start, start + _PAGE_BYTES)
    checksum, postings = int.from_bytes(page[:_CHECKSUM_BYTES], "little"), page[_CHECKSUM_BYTES:]
    if len(page) != _PAGE_BYTES or crc32(postings) != checksum:
        raise archive.damaged(file.name)
    return _POSTINGS.unpack(postings)
