import getpass
import json
import os
import pty
import re
import select
import shlex
import signal
import socket
import subprocess
import sys

import pytest

from allotter.commands import ConfigurePool, Drain, Policy, Release, Request, Resume, Tick
from tests.gateway.stack import Gateway, write_tokens
from tests.runner.running import STUBBORN, Runner, is_live, slow_to_die
from tests.support.cli import ALLOTTER, environment, run_cli
from tests.support.processes import all_end
from tests.support.programs import on_path
from tests.support.services import Services
from tests.support.waiting import wait_until

HERE = socket.gethostname()


def test_a_command_gets_its_grant_and_the_streams_and_gives_its_status(start, operator):
    program = "import json, os, sys; print(json.dumps([dict(os.environ), sys.argv[1:], input()])); sys.exit(7)"
    arguments = ["--", "a=b", "--help", ""]
    runner = start("gpu=0.25", "--name=train", "--", sys.executable, "-c", program, *arguments, stdin=subprocess.PIPE)
    runner.process.communicate(b"typed\n")
    variables, *seen = json.loads(runner.out)
    assert (runner.status(), runner.err, seen) == (7, "", [arguments, "typed"])
    expected = {"ALLOTTER_GPU_SHARE": "0.25", "ALLOTTER_GPU_MEMORY": "4096", "ALLOTTER_RESTARTS": "0"}
    assert variables.items() >= (expected | {"CUDA_VISIBLE_DEVICES": "GPU-a"}).items()
    grant = next(operator.follow(int(variables["ALLOTTER_ALLOCATION_ID"])))
    assert (grant["subject"], grant["data"]["user"]) == (variables["ALLOTTER_ALLOCATION"], getpass.getuser())
    assert not is_live(operator, grant["subject"])


@pytest.mark.parametrize(
    ("asked", "own", "seen"),
    [
        ("gpu=0.5", {}, "false"),
        ("gpu_memory=1Gi", {}, "false"),
        ("gpu=0.5", {"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "true"),
        ("gpu=2", {}, "unset"),
        ("cpu=1", {}, "unset"),
    ],
)
def test_jax_does_not_preallocate_on_a_shared_gpu_unless_the_user_says_so(start, asked, own, seen):
    runner = start(asked, "--", "sh", "-c", "echo ${XLA_PYTHON_CLIENT_PREALLOCATE-unset}", **own)
    assert (runner.status(), runner.out) == (0, f"{seen}\n")


def test_namesakes_wait_their_turn_and_ctrl_c_withdraws_or_stops_them(start, operator):
    first = start("gpu=2", "--name=train", "--", "sh", "-c", "echo $ALLOTTER_ALLOCATION runs; exec sleep 600")
    names = [first.shows(r"(\S+) runs")[1]]
    second, third = (start("gpu=2", "--name=train", "--", "echo", "its turn") for _ in range(2))
    names += [runner.shows(r"(train-\S+): waiting: .*gpu")[1] for runner in (second, third)]
    for runner in second, first:
        runner.process.send_signal(signal.SIGINT)
        assert runner.status() == 130
    assert (second.out, third.status(), third.out) == ("", 0, "its turn\n")
    assert len(set(names)) == 3 and not any(is_live(operator, name) for name in names)


def test_what_cannot_run_fails_at_once_unless_told_to_wait(start, operator):
    huge, absent = start("gpu=16", "--", "true"), start("cpu=1", "--", "no-such-program")
    patient = start("gpu=16", "--wait", "--", "true")
    assert (huge.status(), "(never_fits); --wait" in huge.err) == (1, True)
    assert (absent.status(), "cannot run 'no-such-program'" in absent.err) == (127, True)
    operator.submit(Release(name=patient.shows(r"(\S+): waiting")[1]))
    assert (patient.status(), "/operator released" in patient.err) == (1, True)


def test_a_profile_keeps_its_constraints_and_nothing_runs_here_on_another_hosts_grant(start, operator):
    operator.submit(ConfigurePool(profiles={"remote": {"resources": {"gpu": 1}, "where": {"hosts": ["far"]}}}))
    runner = start("--profile=remote", "--", "echo", "ran")
    assert (runner.status(), runner.out, "granted far, and only --ssh" in runner.err) == (1, "", True)


def test_a_long_drain_sends_sigterm_one_grace_before_its_deadline_and_then_sigkill(start, operator):
    runner = start("cpu=1", "--", *STUBBORN)
    name, processes = runner.stubborn()
    operator.submit(ConfigurePool(policy=Policy(grace="1.5s")))
    operator.submit(Drain(name=HERE, deadline="2d"))
    operator.submit(Drain(name=HERE, deadline="3s"))
    assert runner.status() == 137
    assert "terminated" in runner.out
    assert re.search("SIGKILL follows in [01] s", runner.err)
    assert not any(process.is_running() for process in processes) and not is_live(operator, name)


def test_an_evicted_command_may_save_its_work_under_a_shell_and_is_run_again(start, operator, tmp_path):
    # It takes longer than a finished command's leftovers are given.
    (tmp_path / "train").write_text("""
        [ $ALLOTTER_RESTARTS = 1 ] && exec cat saved
        trap 'sleep 2.3; echo checkpoint > saved; exit' TERM
        (echo training; exec sleep 600) & wait
    """)
    runner = start("gpu=2", "--requeue", "--", "sh", "-c", "sh train; true")
    runner.shows("training")
    operator.request(Request(name="urgent", priority=9, resources={"gpu": 2}, where={"hosts": [HERE]}))
    runner.shows("requeued\n.*waiting")
    operator.submit(Release(name="urgent"))
    assert (runner.status(), runner.out) == (0, "training\ncheckpoint\n")


def test_a_gpu_is_handed_over_only_once_its_killed_holder_has_died(start, operator):
    operator.submit(ConfigurePool(policy=Policy(grace="0.3s")))
    victim = start("gpu=1", "--", *STUBBORN)
    _, (_, worker) = victim.stubborn()
    operator.request(Request(name="other", priority=9, resources={"gpu": 1}, where={"hosts": [HERE]}))
    with slow_to_die(worker.pid):
        patient, impatient = (start("gpu=0.5", "--priority=9", "--", "echo", "started") for _ in range(2))
        for runner in patient, impatient:
            runner.shows("waiting for a killed command to leave the GPU")
        impatient.process.send_signal(signal.SIGINT)
        operator.submit(Release(name="other"))
        elsewhere = start("gpu=1", "--", "true")
        assert (impatient.status(), impatient.out, elsewhere.status(), elsewhere.err) == (130, "", 0, "")
        assert patient.out == ""
    assert (victim.status(), patient.status(), patient.out) == (137, 0, "started\n")


def test_a_job_that_waits_is_told_when_it_should_start(start, operator):
    operator.request(Request(name="ahead", resources={"gpu": 2}, where={"hosts": [HERE]}, duration="3h"))
    runner = start("gpu=1", "--", "true")
    runner.shows(r"waiting: .*\n.*: expected to start .* \(in (3h|2h5\dm)\)")
    operator.submit(Release(name="ahead"))
    assert runner.status() == 0


def test_a_reprieve_cancels_the_kill_and_a_release_is_not_requeued(start, operator):
    runner = start("cpu=1", "--requeue", "--", *STUBBORN)
    name, processes = runner.stubborn()
    deadline = operator.submit(Drain(name=HERE, deadline="2s"))["data"]["deadline"]
    runner.shows("terminated")
    operator.submit(Resume(name=HERE))
    wait_until(lambda: operator.submit(Tick())["time"] > deadline)
    assert all(process.is_running() for process in processes)
    operator.submit(Release(name=name))
    assert runner.status() == 137
    assert "requeued" not in runner.err


def test_a_duration_ends_with_a_warning_and_is_not_requeued(start):
    runner = start("cpu=1", "--duration=3s", "--requeue", "--", "sleep", "600")
    assert (runner.status(), "its duration ends" in runner.err) == (143, True)


@pytest.mark.parametrize(("number", "lease"), [(signal.SIGKILL, "1h"), (signal.SIGSTOP, "3s")])
def test_nothing_outlives_a_runner_that_is_killed_or_frozen(start, number, lease):
    runner = start("cpu=1", "--lease", lease, "--", *STUBBORN)
    _, processes = runner.stubborn()
    runner.process.send_signal(number)
    assert all_end(processes)


def test_a_command_has_the_terminal_when_it_asks_and_can_be_suspended(lab, operator):
    def expect(text):
        def has_come():
            while select.select([terminal], [], [], 0)[0]:
                screen.extend(os.read(terminal, 4096))
            assert text.encode() in screen, screen.decode()
            return True

        wait_until(has_come, what=text)
        del screen[: screen.index(text.encode()) + len(text)]

    script = 'while read line < /dev/tty; do echo "got-$line"; done'
    (terminal, its_side), screen = pty.openpty(), bytearray()
    shell = [on_path("setsid"), "--ctty", on_path("bash"), "--norc", "--noprofile", "--noediting"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its_side)
    with subprocess.Popen(shell, env=environment(lab[0], PS1="prompt>", HISTFILE=""), **streams) as process:
        try:
            for typed, shown in [
                (shlex.join([*ALLOTTER, "run", "cpu=1", "--", "sh", "-c", script]) + "\none\n", "got-one"),
                ("\x1a", "Stopped"),
                ("fg\ntwo\n", "got-two"),
                ("\x03", "prompt>"),
                ("echo status-$?\n", "status-130"),
            ]:
                os.write(terminal, typed.encode())
                expect(shown)
        finally:
            os.close(its_side)
            os.close(terminal)
            process.kill()


def test_an_array_runs_a_few_at_a_time_with_a_log_each_and_a_summary(start, tmp_path):
    script = """
        i=$ALLOTTER_ARRAY_INDEX; mkdir running-$i; set -- running-*; echo task $i of $# "[$CUDA_VISIBLE_DEVICES]"
        touch begun-$i; until [ -e begun-0 -a -e begun-1 ]; do sleep 0.05; done
        sleep 0.1; rmdir running-$i; case $i in 3|4) exit $i;; esac
    """
    runner = start("cpu=1", "--array=0-5,9%2", "--logs=logs", "--", "sh", "-c", script, CUDA_VISIBLE_DEVICES="3")
    assert runner.status() == 4
    assert runner.err.splitlines()[1:] == [
        "allotter: 5 of 7 tasks succeeded; logs are in logs",
        "allotter: 1 failed with status 3: 3",
        "allotter: 1 failed with status 4: 4",
        "allotter: to run the rest again: --array 3-4",
    ]
    for index in (*range(6), 9):
        assert re.fullmatch(rf"task {index} of [12] \[\]\n", (tmp_path / f"logs/{index}.log").read_text())


def test_ctrl_c_ends_a_whole_array(start, operator, tmp_path):
    runner = start("gpu=1", "--array=0-9%4", "--", "sh", "-c", ": > ran-$ALLOTTER_ARRAY_INDEX; exec sleep 600")
    name = runner.shows(r"(\S+)\.\d: waiting")[1]
    wait_until(lambda: len(list(tmp_path.glob("ran-*"))) == 2)
    runner.process.send_signal(signal.SIGINT)
    assert (runner.status(), len(list(tmp_path.glob("ran-*")))) == (130, 2)
    assert "4 interrupted: 0-3\nallotter: 6 not started: 4-9" in runner.err
    assert not any(is_live(operator, f"{name}.{index}") for index in range(4))


def test_releasing_the_tasks_of_an_array_starts_no_more(start, operator, tmp_path):
    runner = start("cpu=1", "--array=0-9%1", "--logs=.", "--", "sh", "-c", "echo $ALLOTTER_ALLOCATION; exec sleep 600")
    log = tmp_path / "0.log"
    operator.submit(Release(name=wait_until(lambda: log.exists() and log.read_text().strip())))
    assert (runner.status(), "9 not started: 1-9" in runner.err) == (137, True)


@pytest.mark.long
def test_a_tenant_runs_and_is_warned_through_the_gateway_alone(lab, operator, tmp_path):
    with Services(lab[0], tmp_path) as services:
        services.start("projector")
        gateway = Gateway(services, "--tokens", write_tokens(tmp_path / "tokens.yaml")).ready()
        bob = gateway.as_("bob", lab[0].pool)
        wait_until(lambda: bob.get(f"{bob.root}/capacity").is_success)
        arguments = ["gpu=1", "--queue=default", "--", *STUBBORN]
        with Runner(gateway.settings_of("bob", lab[0].pool), tmp_path, arguments) as runner:
            name, _ = runner.stubborn()
            operator.submit(Drain(name=HERE, deadline="1h"))
            runner.shows("terminated")
            runner.process.send_signal(signal.SIGINT)
            runner.process.send_signal(signal.SIGTERM)
            assert runner.status() in (130, 137)
            assert not is_live(operator, name)


def test_a_command_without_the_two_dashes_is_refused():
    result = run_cli("run", "gpu=1", "python", "-u", "train.py", check=False)
    assert (result.returncode, "write -- before the command" in result.stderr) == (1, True)
