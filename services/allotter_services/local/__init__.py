"""Finds or installs Kafka and Redis, and runs them and the services on this machine."""
