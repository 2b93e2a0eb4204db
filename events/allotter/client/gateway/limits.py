"""What the gateway takes in one call."""

BODY_BYTES = 2**20
BATCH_COMMANDS = 1000
