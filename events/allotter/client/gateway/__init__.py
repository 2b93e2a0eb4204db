"""Reaching a pool through the gateway, with neither Kafka nor Redis."""
