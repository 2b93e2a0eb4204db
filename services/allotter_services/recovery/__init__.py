"""Rebuilds a pool's ledger from Kafka: the newest good snapshot, then the decisions after it."""
