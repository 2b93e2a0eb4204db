import hashlib
import json
import random
import socket
import sys

import psutil

from allotter.commands import Drain, RemoveInventory, UpdateInventory
from tests.runner.running import STUBBORN, is_live
from tests.support.processes import all_end

HERE = socket.gethostname()


def test_arguments_input_and_both_outputs_arrive_exactly(start, ssh, tmp_path):
    arguments = ["", "two words", "it's", '"$HOME"', "`id`; *", "back\\slash\n", "-n", "é\udcff", "x" * 100_000]
    content = random.Random(1).randbytes(3_000_000)
    (tmp_path / "input").write_bytes(content)
    program = """
import hashlib, json, os, sys
digest = hashlib.sha256(sys.stdin.buffer.read()).hexdigest()
print(json.dumps([sys.argv[1:], digest, os.getcwd(), *map(os.environ.get, ["CUDA_VISIBLE_DEVICES", "SENT", "KEPT"])]))
sys.stderr.write("\\0unended\\0")
sys.exit(255)
"""
    with (tmp_path / "input").open("rb") as stdin:
        flags = [*ssh, "--host=far", "--export=SENT", "--requeue"]
        runner = start(
            "gpu=2", *flags, "--", sys.executable, "-c", program, *arguments, stdin=stdin, SENT="a b", KEPT=""
        )
    assert runner.status() == 255
    assert json.loads(runner.out) == [arguments, hashlib.sha256(content).hexdigest(), str(tmp_path), "0,1", "a b", None]
    assert runner.err.endswith("\n\0unended\0") and runner.err.count("running on far") == 1


def test_the_members_of_a_gang_meet_by_torchruns_variables(start, ssh):
    program = """
import os, socket, time
def option(name): return os.environ["PET_" + name]
address = "127.0.0.1", int(option("MASTER_PORT"))
if option("NODE_RANK") == "0":
    socket.create_server(address).accept()
else:
    while socket.socket().connect_ex(address): time.sleep(0.05)
line = " ".join([*map(option, ["NODE_RANK", "NNODES", "NPROC_PER_NODE", "MASTER_ADDR"]), os.environ["ALLOTTER_HOSTS"]])
os.write(1, line.encode() + b"\\n")
"""
    runner = start("gpu=2", "--count=2", *ssh, "--", sys.executable, "-c", program)
    assert runner.status() == 0
    hosts = runner.out.split()[-1]
    assert set(hosts.split(",")) == {HERE, "far"}
    assert sorted(runner.out.splitlines()) == [f"{rank} 2 2 {hosts.split(',')[0]} {hosts}" for rank in (0, 1)]


def test_when_one_member_fails_all_stop(start, ssh):
    script = """
        if [ $RANK = 1 ]; then until [ -e ready ]; do sleep 0.05; done; exit 9; fi
        trap 'echo stopped; exit' TERM; (: > ready; exec sleep 600) & wait
    """
    runner = start("gpu=1", "--count=2", *ssh, "--", "sh", "-c", script)
    assert (runner.status(), runner.out) == (9, "stopped\n")


def test_no_member_starts_unless_all_hosts_answer(start, ssh, operator):
    operator.submit(UpdateInventory(name="shut", resources={"gpu": 2}))
    runner = start("gpu=2", "--count=3", "--requeue", *ssh, "--", "echo", "ran")
    assert (runner.status(), runner.out) == (255, "")
    assert "Connection refused" in runner.err and "cannot start on shut" in runner.err
    operator.submit(RemoveInventory(name="shut"))


def test_a_notice_gets_past_unread_input_and_nothing_outlives_a_killed_runner(start, ssh, operator):
    with open("/dev/zero", "rb") as endless:
        runner = start("cpu=1", "--host=far", *ssh, "--", *STUBBORN, stdin=endless)
    _, processes = runner.stubborn()
    operator.submit(Drain(name="far", deadline="1h"))
    runner.shows("terminated")
    runner.process.kill()
    assert all_end(processes)


def test_a_host_that_is_cut_off_kills_the_command_and_the_grant_is_kept_until_then(start, ssh, operator):
    runner = start("cpu=1", "--lease=4s", *ssh, "--", *STUBBORN)
    name, processes = runner.stubborn()
    (client,) = psutil.Process(runner.process.pid).children()
    server = next(parent for parent in processes[0].parents() if parent.name().startswith("sshd"))
    server.suspend()  # so that the guard does not learn that the connection is gone
    try:
        client.kill()
        assert (runner.status(), "lost the connection" in runner.err) == (255, True)
        assert not any(process.is_running() for process in processes) and not is_live(operator, name)
    finally:
        server.resume()
