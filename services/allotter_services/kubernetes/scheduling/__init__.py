"""Making the pool and the cluster agree."""
