"""The operators' commands on real services: through Kafka and Redis, and through the gateway alone."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from allotter import BlockingClient
from allotter.errors import AllotterError, Forbidden
from allotter.kafka import create_pool
from allotter_services.cli import applying
from allotter_services.cli.main import app
from tests.gateway.stack import Gateway, write_tokens
from tests.history.logs import as_lines, command, host, request, write
from tests.support.cli import environment, run_cli
from tests.support.pools import private_settings, run_apart
from tests.support.services import Services
from tests.support.waiting import wait_until

MANUAL = (Path(__file__).parents[2] / "docs/tasks.md").read_text(encoding="utf-8")
POOLS = [f"pool-{number}" for number in range(9)]


class Operator:
    """Runs commands in this process, which spares loading the rules each time."""

    def __init__(self, settings):
        self.settings = settings

    def __call__(self, *arguments, input=None):
        env = environment(self.settings)
        result = CliRunner().invoke(app, list(map(str, arguments)), input=input, env=env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    def submit(self, *commands):
        with BlockingClient(self.settings) as client:
            return [client.submit(one) for one in commands]

    @property
    def position(self):
        with BlockingClient(self.settings) as client:
            return client.position()


@pytest.fixture(scope="module")
def stack(kafka_address, redis_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("applying")
    with private_settings(kafka_address, redis_url) as settings, Services(settings, folder) as services:
        for pool in POOLS:
            run_apart(create_pool(settings, pool))
        services.start("allocator")
        services.start("projector")
        gateway = Gateway(services, "--tokens", write_tokens(folder / "tokens.yaml")).ready()
        for pool in POOLS:
            wait_until(lambda pool=pool: gateway.as_("ops").get(f"/v1/pools/{pool}/capacity").is_success)
        yield settings, gateway, iter(POOLS)


@pytest.fixture
def direct(stack):
    settings, _, pools = stack
    return Operator(settings.model_copy(update={"pool": next(pools)}))


@pytest.fixture(params=["direct", "gateway"])
def allotter(request, stack, direct):
    return direct if request.param == "direct" else Operator(stack[1].settings_of("ops", direct.settings.pool))


def test_the_manual_s_tasks_print_what_it_shows(allotter, tmp_path, monkeypatch):
    def timeless(text):
        return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", text)

    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", MANUAL, re.M | re.S)
    [file] = (block for language, block in blocks if language == "yaml")
    Path(file.split()[1]).write_text(file, encoding="utf-8")
    session = "".join(block for language, block in blocks if language == "console")
    examples = re.findall(r"^\$ allotter (.*)\n((?:[^$].*\n)*)", session, re.M)
    assert len(examples) == session.count("$ ")
    for arguments, shown in examples:
        assert timeless(allotter(*shlex.split(arguments)).stdout) == timeless(shown)

    for line in re.findall(r"`allotter (.*?)`", MANUAL.partition("## ")[0]):
        arguments, _, target = line.partition(" > ")
        if arguments.startswith("resume"):
            allotter("drain", *shlex.split(arguments)[1:])
        printed = allotter(*shlex.split(arguments)).stdout
        if target:
            Path(target).write_text(printed, encoding="utf-8")


def test_nothing_is_removed_without_a_yes_and_a_second_run_sends_nothing(allotter, tmp_path):
    allotter.submit(command("pool.configure", queues={"a": {}, "b": {}}), host("n1", gpu=1), request("job", queue="a"))
    events = [command("pool.configure", queues={"a": {}}), command("inventory.remove", name="n1"), host("n2", gpu=1)]
    file, before = write(tmp_path / "file", events), allotter.position

    shown = allotter("apply", file, "--dry-run").stdout
    for answer in ("", "n\n"):
        with pytest.raises(AllotterError, match="nothing was changed; to remove or revoke"):
            allotter("apply", file, input=answer)
    piped = run_cli("apply", "-", input=as_lines(events), settings=allotter.settings, check=False)
    assert (piped.returncode, piped.stdout, "pass --yes" in piped.stderr) == (1, shown, True)
    assert allotter.position == before

    assert allotter("apply", file, input="y\n").stdout == shown
    assert {"- queue b", "- host n1", "    ! revokes job", "+ host n2"} <= set(shown.splitlines())
    after = allotter.position
    assert allotter("apply", file).stderr == "Nothing to change.\n"
    for flags in ([], ["--json"]):
        Path(file).write_text(allotter("config", *flags).stdout, encoding="utf-8")
        assert allotter("apply", file).stderr == "Nothing to change.\n"
    assert allotter.position == after == before + 4
    assert allotter("apply", write(tmp_path / "file", [command("inventory.remove", name="n2")]), "--yes").stdout


def test_a_yes_does_not_cover_work_that_started_while_it_asked(direct, tmp_path, monkeypatch):
    direct.submit(host("n1", gpu=1))
    monkeypatch.setattr(applying, "is_agreed", lambda _: direct.submit(request("late")))

    with pytest.raises(AllotterError, match="the pool changed meanwhile"):
        direct("apply", write(tmp_path / "file", [command("inventory.remove", name="n1")]))
    assert direct.position == 2


def test_a_rejection_stops_what_follows_and_a_fault_stops_everything(direct, tmp_path):
    direct.submit(host("n1", gpu=1), request("job"), host("n2", cpu=1))
    reservation = command("reservation.create", name="r", host="n1", role="ads", resources={"gpu": 1})
    events = [host("n3", cpu=1), reservation, command("inventory.remove", name="n2")]

    with pytest.raises(AllotterError, match="nothing was changed, because of 1 fault"):
        direct("apply", write(tmp_path / "file", [*events, host("n4", cpuu=1)]), "--yes")
    assert direct.position == 3
    with pytest.raises(AllotterError, match="only a part was applied"):
        direct("apply", write(tmp_path / "file", events), "--yes")
    assert re.findall(r"^[-+] (.*)", direct("apply", tmp_path / "file", "--dry-run").stdout, re.M) == [
        "reservation r",
        "host n2",
    ]


def test_queue_set_changes_only_what_it_is_given(direct):
    def set_(flags):
        return direct("queue", "set", "a", *flags.split()).stdout.removeprefix("a: ").strip()

    assert set_("--limit gpu=4 --limit cpu=50% --stopped") == "limit.cpu=50% limit.gpu=4 stopped=true"
    assert set_("--limit cpu=none --max-priority 0 --open") == "limit.gpu=4 max_priority=0"
    assert set_("--set max_priority=null --set limit=null") == "no guarantee and no limit"
    for flags, cause in {
        "--limit gpuu=1": "did you mean 'gpu'",
        "--limit 4": "not an amount",
        "--set name=1": "already",
    }.items():
        with pytest.raises(AllotterError, match=cause):
            set_(flags)


def test_a_tenant_may_neither_see_nor_change_the_configuration(stack, direct, tmp_path):
    tenant = Operator(stack[1].settings_of("alice", direct.settings.pool))

    for arguments in (["config"], ["apply", write(tmp_path / "file", [host("n1", gpu=1)])]):
        with pytest.raises(AllotterError, match="needs an admin token"):
            tenant(*arguments)
    with pytest.raises(Forbidden):
        tenant("queue", "set", "research", "--limit", "gpu=100")
    assert direct.position == 0


def test_a_model_s_quota_holds_on_a_host_that_mixes_models(direct):
    models = enumerate(["T4", "A100", "A100", "T4"])
    cards = [{"name": f"gpu{at}", "resources": {"gpu": 1}, "labels": {"model": model}} for at, model in models]
    direct.submit(command("inventory.update", name="n1", children=cards))
    direct("queue", "set", "a100", "--label", "model=A100", "--limit", "gpu=1")
    direct("queue", "set", "t4", "--label", "model=T4")
    a100 = {"labels": {"model": "A100"}}

    first, *others = direct.submit(
        request("first", queue="a100"),
        request("second", queue="a100"),
        request("by-label", queue="t4", where=a100),
        request("by-group", gpu=0, queue="t4", groups=[{"resources": {"gpu": 1}, "where": a100}]),
        request("by-number", gpu=3, queue="t4"),
    )

    assert first["data"]["members"][0]["claims"][0]["provider"] in ("n1/gpu1", "n1/gpu2")
    assert [reply["data"]["reason"]["code"] for reply in others] == ["queue_limit", *["never_fits"] * 3]
