import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from allotter_services.local import programs
from allotter_services.local.cache import CannotInstall, cache_folder, install_once
from tests.support.cli import run_cli
from tests.support.waiting import wait_until


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_folder().is_relative_to(tmp_path)


def put_on_path(monkeypatch, program, script):
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))


def test_two_installers_at_once_install_once(empty_cache, capsys):
    installs, proceed, announced = [], threading.Event(), []

    def install(folder):
        installs.append(folder)
        proceed.wait(60)

    def both_have_begun():
        announced.append(capsys.readouterr().err)
        return "".join(announced).count("Installing a tool") == 2

    with ThreadPoolExecutor() as threads:
        attempts = [threads.submit(install_once, "tool", "a tool", install) for _ in range(2)]
        wait_until(both_have_begun)
        proceed.set()
    assert installs == [attempts[0].result()] == [attempts[1].result()]


def test_a_failed_installation_is_done_again_from_nothing(empty_cache):
    def fail(folder):
        (folder / "half").touch()
        raise OSError("the disk is full")

    with pytest.raises(CannotInstall, match=r"a tool is missing .*the disk is full"):
        install_once("tool", "a tool", fail)
    folder = install_once("tool", "a tool", lambda folder: (folder / "whole").touch())
    assert (folder / "whole").exists()
    assert not (folder / "half").exists()


@pytest.mark.parametrize(("version", "from_path"), [("6.2.1", False), ("7.0.15", True), ("10.0.0", True)])
def test_a_program_on_path_is_used_unless_it_is_too_old(empty_cache, tmp_path, monkeypatch, version, from_path):
    cached = install_once("redis-server", "Redis", lambda folder: None) / "bin" / "redis-server"
    put_on_path(monkeypatch, tmp_path / "redis-server", f"echo Redis server v={version} bits=64")
    assert programs.redis_server() == (tmp_path / "redis-server" if from_path else cached)


def test_up_says_what_it_could_not_install_and_how_to_do_without(empty_cache, tmp_path, monkeypatch):
    put_on_path(monkeypatch, tmp_path / "java", "echo 'openjdk version \"21.0.1\"' >&2")
    put_on_path(monkeypatch, tmp_path / "mvn", "exit 1")
    result = run_cli("up", "--dir", tmp_path / "stack", check=False)
    message = result.stderr.splitlines()[-1]
    assert result.returncode == 1
    assert f"Apache Kafka {programs.KAFKA_VERSION} is missing" in message
    assert "maven.log" in message
    assert "set ALLOTTER_KAFKA and ALLOTTER_REDIS" in message
