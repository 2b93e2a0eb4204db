"""A broker that comes back without the last records that it acknowledged."""

import os
import signal

from allotter.settings import Settings
from tests.allocator.driving import Pool, command, host, request
from tests.support.servers import kafka_cluster

# A broker that was killed cannot register again until its old session has ended, which by default takes 9 s.
QUICK_RETURN = {"broker.session.timeout.ms": "3000", "broker.heartbeat.interval.ms": "300"}


def test_neither_the_owner_nor_its_successor_passes_over_commands_at_reused_offsets(tmp_path, start_allocator):
    with kafka_cluster(tmp_path, properties=QUICK_RETURN) as (broker,):
        pool = Pool(Settings(kafka=broker.address)).create()
        # With so long a session the owner stays the owner, and sees only a connection that broke.
        allocator = start_allocator("--session-timeout", 120, settings=pool.settings)
        pool.ask(host())
        (segment,) = tmp_path.glob(f"**/{pool.topics.commands}-0/*.log")
        on_disk = segment.stat().st_size
        pool.ask(request("a"), request("b"), request("c"))

        os.kill(allocator.pid, signal.SIGSTOP)
        broker.kill()
        os.truncate(segment, on_disk)
        broker.start()
        broker.wait_ready()
        assert pool.send(command("host.drain", name="n1"), request("d"), request("e"), request("f")) == [1, 2, 3, 4]
        os.kill(allocator.pid, signal.SIGCONT)

        allocator.wait_until(lambda: allocator.logged("not the command that was decided") or len(pool.decisions()) > 4)
        assert len(pool.decisions()) == 4
        assert "offset 3 has changed" in allocator.logged("stopped serving")[0]["message"]
