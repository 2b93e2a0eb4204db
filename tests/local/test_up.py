import asyncio
import signal
import socket
from unittest.mock import ANY

import psutil
import pytest
from aiokafka.admin import NewTopic

from allotter.kafka import list_pools
from allotter.settings import Settings
from allotter_services.local.child import LOG_BYTES
from tests.allocator.driving import Pool, host
from tests.local.stacks import descendants, launch, variables_of
from tests.support.cli import run_cli
from tests.support.processes import all_end


def servers(folder, flag="--servers-only"):
    return launch(folder.with_suffix(".log"), "up", "--dir", folder, flag, ALLOTTER_REPLICATION_FACTOR="3")


def settings_of(variables):
    return Settings(kafka=variables["ALLOTTER_KAFKA"], redis=variables["ALLOTTER_REDIS"])


def listening_addresses(processes):
    connections = [connection for process in processes for connection in process.net_connections("tcp")]
    return {each.laddr.ip.removeprefix("::ffff:") for each in connections if each.status == psutil.CONN_LISTEN}


def assert_runs_a_command(variables):
    ran = run_cli("run", "cpu=1", "--", "sh", "-c", 'echo "$ALLOTTER_HOSTS"', env=variables)
    assert ran.stdout == f"{socket.gethostname()}\n"


def assert_rotates(stack, log):
    with log.open("ab") as file:
        file.write(b"\n" * LOG_BYTES)
    stack.wait_until(lambda: log.stat().st_size < LOG_BYTES)
    assert "reported" in log.with_suffix(".log.1").read_text()


@pytest.fixture(scope="module")
def neighbour(tmp_path_factory):
    """A stack that stays up beside the others."""
    folder = tmp_path_factory.mktemp("neighbour") / "stack"
    with servers(folder) as stack:
        yield stack, folder
        stack.kill()


def test_a_killed_stack_leaves_no_process_and_opens_again_with_its_data_and_an_agent(neighbour, tmp_path):
    folder = tmp_path / "mes données"
    with servers(folder) as stack:
        variables = variables_of(stack, folder)
        assert set(variables.values()) & set(variables_of(*neighbour).values()) == {"default"}
        kept = Pool(settings_of(variables), "kept").create()
        kept.configure(kept.topics.commands, {"retention.ms": "3600000", "flush.messages": "1000"})
        kept.send(host())
        processes = descendants(stack)
        stack.process.kill()
        assert all_end(processes)

    (folder / "env").unlink()
    with servers(folder, "--agent") as stack:
        assert variables_of(stack, folder) == variables | {"ALLOTTER_GATEWAY": ANY}
        assert asyncio.run(list_pools(settings_of(variables))) == ["default", "kept"]
        assert len(kept.records(kept.topics.commands)) == 1
        assert kept.described(kept.topics.commands).configs.items() >= {("retention.ms", "-1"), ("flush.messages", "1")}
        assert_runs_a_command(variables)
        assert_rotates(stack, folder / "agent.log")
        processes = descendants(stack)
        stack.process.send_signal(signal.SIGINT)
        assert stack.process.wait(60) == 0
        assert not any(process.is_running() for process in processes)
        assert not (folder / "env").exists()


def test_an_agent_is_refused_beside_the_servers_alone(tmp_path):
    refused = run_cli("up", "--agent", "--servers-only", "--dir", tmp_path, check=False)
    assert (refused.returncode, "--agent needs the allocator" in refused.stderr) == (1, True)


def test_the_servers_alone_have_the_default_pool_and_no_gateway(neighbour):
    variables = variables_of(*neighbour)
    assert list(variables) == ["ALLOTTER_KAFKA", "ALLOTTER_REDIS", "ALLOTTER_POOL"]
    assert variables["ALLOTTER_POOL"] == "default"
    assert asyncio.run(list_pools(settings_of(variables))) == ["default"]


def test_the_broker_syncs_every_topic_to_disk_before_it_acknowledges(neighbour):
    pool = Pool(settings_of(variables_of(*neighbour)))
    pool.administer(lambda admin: admin.create_topics([NewTopic("any", 1, 1)]))

    assert pool.described("any").configs["flush.messages"] == "1"


def test_the_servers_listen_on_loopback_only(neighbour):
    stack, folder = neighbour
    variables_of(stack, folder)
    assert listening_addresses(descendants(stack)) == {"127.0.0.1"}


def test_a_second_stack_in_one_folder_is_refused(neighbour):
    stack, folder = neighbour
    variables = variables_of(stack, folder)
    second = run_cli("up", "--dir", folder, check=False)
    assert second.returncode == 1
    assert second.stderr == f"allotter: a stack is already running in {folder}; stop it, or choose another --dir\n"
    assert variables_of(stack, folder) == variables
