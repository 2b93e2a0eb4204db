"""Free ports on loopback."""

import errno
import random
import socket
from typing import Annotated

from pydantic import Field

LOOPBACK = "127.0.0.1"
Port = Annotated[int, Field(ge=1024, le=65535)]

# Below the range that outgoing connections draw from, so that none takes a port while its server is down.
_PORTS = range(15000, 32000)

# A port is claimed by holding its UDP twin, so that stacks starting at the same moment choose differently.
_claims: list[socket.socket] = []


def claim_port(preferred: int | None = None) -> int:
    """A port that nothing listens on and that no other call, in any process, returns while this process lives."""
    port = preferred or random.choice(_PORTS)
    while not _claim(port):
        port = random.choice(_PORTS)
    return port


def _claim(port: int) -> bool:
    twin = socket.socket(type=socket.SOCK_DGRAM)
    try:
        twin.bind((LOOPBACK, port))
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        twin.close()
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    _claims.append(twin)
    return True
