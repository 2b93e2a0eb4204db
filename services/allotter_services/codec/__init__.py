"""The core at its edge: events to and from the wire, checkpoints, view rows and the sentences of reasons."""
