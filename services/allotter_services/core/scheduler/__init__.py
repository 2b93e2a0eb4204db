"""Who is served when the pool is contended: the backlog, its order, holds and preemption."""
