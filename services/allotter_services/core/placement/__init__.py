"""Arrays and kernels: where does this demand fit best? Knows no events and no queues."""
