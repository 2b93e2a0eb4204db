"""One handler for each command: it refuses the command, or emits events."""
