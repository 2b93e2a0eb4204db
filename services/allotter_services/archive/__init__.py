"""Moves a pool's log out of Kafka and back in: archiving, backup, restore and repair."""
