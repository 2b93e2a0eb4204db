"""A served pool whose hosts are all this machine, and a real sshd on loopback."""

import getpass
import os
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from allotter import BlockingClient
from allotter.commands import ConfigurePool, Policy, RemoveInventory, UpdateInventory
from allotter_services.local.child import Child
from allotter_services.local.ports import LOOPBACK, claim_port
from tests.client.serving import served_pool
from tests.runner.running import Runner
from tests.support.programs import on_path


@pytest.fixture(scope="package")
def lab(kafka_address, redis_url, tmp_path_factory):
    """The settings of a pool that is being served, and a client of it."""
    with (
        served_pool(kafka_address, redis_url, tmp_path_factory.mktemp("lab")) as settings,
        BlockingClient(settings, source="/operator") as client,
    ):
        yield settings, client


@pytest.fixture
def operator(lab):
    """With this machine, whose GPUs have UUIDs, and `far`, whose have not. A notice lasts an hour."""
    _, client = lab
    gpus = [{"name": f"GPU-{letter}", "resources": {"gpu": 1, "gpu_memory": "16Gi"}} for letter in "ab"]
    hosts = [
        UpdateInventory(name=socket.gethostname(), resources={"cpu": 8}, children=gpus),
        UpdateInventory(name="far", resources={"cpu": 8, "gpu": 2}),
    ]
    client.publish([ConfigurePool(policy=Policy(grace="1h")), *hosts])
    yield client
    client.publish([RemoveInventory(name=host.name) for host in hosts])


@pytest.fixture
def start(lab, operator, tmp_path):
    """Starts `allotter run` in `tmp_path`."""
    with ExitStack() as runners:
        yield lambda *arguments, **options: runners.enter_context(Runner(lab[0], tmp_path, arguments, **options))


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    """The flags with which each host's name leads to the test's own sshd, and `shut` to a closed port."""
    folder, port = tmp_path_factory.mktemp("ssh"), claim_port()
    for key in ("host", "user"):
        subprocess.run([on_path("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known").write_text(f"[{LOOPBACK}]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "server").write_text(
        f"ListenAddress {LOOPBACK}:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "PidFile none\nStrictModes no\nAuthenticationMethods publickey\nPermitUserRC no\n"
        f"SetEnv PATH={Path(sys.executable).parent}:{os.defpath}\n"
    )
    (folder / "client").write_text(
        f"Host shut\nPort {claim_port()}\nHost *\nHostName {LOOPBACK}\nPort {port}\nUser {getpass.getuser()}\n"
        f"IdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {folder}/known\n"
    )
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # as root, sshd confines its children there
    command = [on_path("sshd", "/usr/sbin/sshd"), "-D", "-e", "-f", folder / "server"]
    with Child("sshd", command, folder / "log") as sshd:
        sshd.wait_until(lambda: "Server listening" in sshd.output())
        yield "--ssh", "--ssh-command", shlex.join(["ssh", "-F", str(folder / "client")])
