"""A second scheduler for Kubernetes, which is an ordinary producer and consumer of a pool.

It keeps nothing of its own. `cluster` and `pool` are copies of the two sides, and `scheduling` makes them agree.
"""
