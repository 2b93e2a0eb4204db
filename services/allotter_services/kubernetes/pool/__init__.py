"""A copy of the pool, and the cluster in the terms of its commands."""
