"""A failover moves Redis's address, here a link to a socket, while connections to the old server stay open."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import redis

from allotter_services.local.ports import LOOPBACK
from allotter_services.local.servers import Redis
from allotter_services.views.reader import Views
from tests.projector.test_synchroniser import kept
from tests.support.cli import nowhere
from tests.views.logs import Log


@pytest.fixture
def folder():
    with TemporaryDirectory() as name:  # a socket's path must be short
        yield Path(name)


@pytest.mark.parametrize("fate", ["read-only", "writable"])
async def test_the_projector_and_a_reader_follow_the_address(folder, fate, monkeypatch):
    monkeypatch.setattr("allotter_services.views.connection._LIFETIME_SECONDS", 0.2, raising=False)
    with ExitStack() as stack:
        for server in ("old", "new"):
            (folder / server).mkdir()
            stack.enter_context(Redis(folder / server, arguments=["--save", "", "--unixsocket", folder / server / "s"]))
        (folder / "primary").symlink_to(folder / "old/s")
        log = Log(nowhere().model_copy(update={"redis": f"unix://{folder}/primary"}))
        log.host("n1")
        async with kept(log), Views(log.settings) as views:
            await views.of().reach(1, 60)
            (folder / "moved").symlink_to(folder / "new/s")
            (folder / "moved").replace(folder / "primary")
            if fate == "read-only":  # and cut off from the new primary, so what it holds never changes
                with redis.Redis(unix_socket_path=f"{folder}/old/s") as old:
                    old.replicaof(LOOPBACK, nowhere().redis.rpartition(":")[2])
            log.grant("after")
            await log.is_shown()
            log.grant("later")
            assert (await views.of().reach(3, 60)).sequence == 3
