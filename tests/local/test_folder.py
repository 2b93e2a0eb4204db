import json
import socket
import subprocess
import sys

import pytest

from allotter.errors import AllotterError
from allotter_services.local.folder import open_folder
from allotter_services.local.ports import LOOPBACK, claim_port

CLAIM = "import sys; from allotter_services.local.ports import claim_port; print(claim_port(*map(int, sys.argv[1:])))"


def claimed_elsewhere(*preferred):
    return int(subprocess.check_output([sys.executable, "-c", CLAIM, *map(str, preferred)]))


def refusal(path):
    with pytest.raises(AllotterError) as error, open_folder(path):
        pass
    return str(error.value)


def test_a_new_folder_records_its_format(tmp_path):
    with open_folder(tmp_path / "a" / "b"):
        assert json.loads((tmp_path / "a" / "b" / "stack.json").read_text())["format"] == 1


def test_a_folder_in_use_is_refused_and_keeps_its_env(tmp_path):
    with open_folder(tmp_path) as folder:
        folder.write_env({"ALLOTTER_POOL": "lab"})
        assert "already running" in refusal(tmp_path)
        assert folder.env.read_text() == "ALLOTTER_POOL=lab\n"


def test_the_env_of_a_killed_stack_is_removed(tmp_path):
    (tmp_path / "stack.json").write_text('{"format": 1}')
    (tmp_path / "env").write_text("ALLOTTER_POOL=stale\n")
    with open_folder(tmp_path) as folder:
        assert not folder.env.exists()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("stack.json", '{"format": 2}', "has format 2"),
        ("stack.json", '{"format":\n', "line 2"),
        ("stack.json", '{"format": 1, "ports": {"kafka": 70000}}', "ports: kafka"),
        ("env", "MINE=1", "holds 'env'"),
    ],
)
def test_a_folder_that_is_not_understood_is_left_alone(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    assert cause in refusal(tmp_path)
    assert (tmp_path / name).read_text() == text


def test_a_file_is_not_a_folder(tmp_path):
    (tmp_path / "file").touch()
    assert "cannot use" in refusal(tmp_path / "file")


def test_a_folder_keeps_a_port_unless_it_is_taken(tmp_path):
    free = claimed_elsewhere()
    with socket.create_server((LOOPBACK, 0)) as listener:
        taken = listener.getsockname()[1]
        (tmp_path / "stack.json").write_text(json.dumps({"format": 1, "ports": {"kafka": free, "redis": taken}}))
        with open_folder(tmp_path) as folder:
            assert folder.port("kafka") == free
            assert folder.port("redis") != taken


def test_a_claimed_port_is_given_to_no_other_process_even_before_anything_listens():
    port = claim_port()
    assert claimed_elsewhere(port) != port
