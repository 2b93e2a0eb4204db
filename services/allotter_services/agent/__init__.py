"""Keeps one machine's inventory current: at start, when it changes, and as a heartbeat."""
