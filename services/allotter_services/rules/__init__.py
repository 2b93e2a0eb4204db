"""`decide(command)`: the rules of inventory, reservations, queues, waiting, preemption and time."""
