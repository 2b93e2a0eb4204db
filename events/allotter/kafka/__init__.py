"""The aiokafka plumbing that the client and the services share. Not part of the public interface."""

import logging

from allotter.kafka.connections import answered, new_consumer, new_producer, start, started, stop
from allotter.kafka.pools import create_pool, list_pools
from allotter.kafka.positions import last_decision, seek_decision
from allotter.kafka.producing import Producer
from allotter.kafka.reading import TopicReader, open_reader

__all__ = [
    "Producer", "TopicReader", "answered", "create_pool", "last_decision", "list_pools", "new_consumer",
    "new_producer", "open_reader", "seek_decision", "start", "started", "stop",
]  # fmt: skip

# aiokafka logs every retry as an error. Without a handler Python would print each, around our one line.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())
