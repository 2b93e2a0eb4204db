"""Who is served next when the pool is full: queues, holds and preemption."""
