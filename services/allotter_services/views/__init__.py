"""A pool's state as Redis holds it: the keys, and how to read them."""
