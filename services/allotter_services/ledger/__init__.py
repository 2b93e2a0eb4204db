"""A pool's state, which changes only by applying decisions. Nothing here searches or chooses."""
