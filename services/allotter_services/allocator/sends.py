"""Packs the decisions of a commit into Kafka's record batches."""

import time
from collections.abc import Iterator

from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatch

from allotter.envelope import STRUCTURED_HEADERS
from allotter.kafka.producing import BATCH_BYTES

_HEADERS = list(STRUCTURED_HEADERS)
_PLAIN, _GZIP = DefaultRecordBatch.CODEC_NONE, DefaultRecordBatch.CODEC_GZIP  # every Kafka client reads these


def pack(values: list[bytes], heartbeats: int, most: int) -> Iterator[BatchBuilder]:
    """Compression would slow a pool at full speed, so it is for heartbeats, and for a record larger than `most`.

    This appends to the compiled builder within aiokafka's own, which takes three times as long to pass each on.
    """
    now, size = int(time.time() * 1000), min(most, BATCH_BYTES)
    codec = _GZIP if 4 * heartbeats >= len(values) else _PLAIN
    send = BatchBuilder(size, codec, is_transactional=True)
    for value in values:
        if len(value) > most:
            yield from [send] if send._relative_offset else []
            send = BatchBuilder(0, _GZIP, is_transactional=True)
        while not send._builder.append(send._relative_offset, now, None, value, _HEADERS):
            yield send  # it is full; an empty one takes a record of any size
            send = BatchBuilder(size, codec, is_transactional=True)
        send._relative_offset += 1
    yield send
