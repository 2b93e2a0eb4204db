"""`capacity`, `queues`, `allocations`, `hosts` and `reservations`."""

import asyncio
import json
import re
import subprocess
from pathlib import Path
from unittest.mock import ANY

import pytest
from typer.testing import CliRunner

from allotter.decisions import EXPLAINED
from allotter.errors import AllotterError
from allotter_services.cli.expectations import with_expected_start
from allotter_services.cli.main import app
from allotter_services.cli.view_tables import queue_tree
from allotter_services.local.programs import redis_server
from allotter_services.views.comparison import differences
from allotter_services.views.connection import connect
from allotter_services.views.keys import Table
from tests.support.cli import environment, nowhere
from tests.support.pools import run_apart


@pytest.fixture
def run(settings):
    def run(*arguments):
        return CliRunner().invoke(app, arguments, env=environment(settings, COLUMNS=None), catch_exceptions=False)

    return run


@pytest.fixture
def busy(log):
    research = {"guarantee": {"gpu": 1}, "limit": {"gpu": 4}, "queues": {"vision": {}}}
    log.decide("pool.configured", queues={"default": {}, "research": research})
    log.host("n2", reservations=[{"role": "ads", "claims": [{"provider": "n2", "resources": {"cpu": 8}}]}])
    log.reserve("res-1", "n1", "ads/web", {"cpu": 2})
    log.grant("train", "n1/gpu0", {"gpu": 1}, queue="research.vision")
    log.grant("serve", "n1/gpu1", {"gpu": 0.5}, queue="research.vision")
    log.grant("banner", "n2", {"cpu": 3}, role="ads")
    log.queue("sweep", queue="research.vision")
    run_apart(log.show())
    return log


def cells(result):
    return [re.split(r" {2,}", line.strip()) for line in result.stdout.splitlines()]


def test_capacity_has_the_position_the_totals_and_the_roles(busy, run):
    capacity = json.loads(run("capacity", "--json").stdout)
    assert (capacity["sequence"], capacity["stale"]) == (8, False)
    assert (capacity["resources"]["gpu"]["total"], capacity["resources"]["gpu"]["used"]) == (4, 1.5)
    assert capacity["roles"] == {"ads": {"cpu": {"total": 8, "used": 3}}, "ads/web": {"cpu": {"total": 2, "used": 0}}}


def test_capacity_is_drawn_as_bars_in_readable_units(busy, run):
    drawn = cells(run("capacity"))
    assert ["gpu", "█" * 9 + "░" * 15, "1.5", "4", "38%"] in drawn
    assert ["memory", "░" * 24, "0", "512Gi", "0%"] in drawn


def test_queues_show_guarantee_limit_use_borrowing_and_backlog(busy, run):
    drawn = cells(run("queues"))
    assert drawn[-2] == ["research", "gpu=1", "gpu=4", "gpu=1.5", "gpu=0.5", "2", "1"]
    assert drawn[-1][0] == "└ research.vision"
    assert json.loads(run("queues", "--json").stdout)["queues"][-1]["parent"] == "research"


def test_allocations_as_json_are_all_there_whatever_the_limit(busy, run):
    listed = json.loads(run("allocations", "--json", "--limit", "1").stdout)
    assert listed["sequence"] == 8
    assert [row["name"] for row in listed["allocations"]] == ["banner", "serve", "train"]
    assert listed["allocations"][1]["members"][0]["claims"] == [{"provider": "n1/gpu1", "resources": {"gpu": 0.5}}]


def test_an_empty_table_is_an_empty_list(log, run):
    run_apart(log.show())
    assert json.loads(run("allocations", "--json").stdout)["allocations"] == []


def test_a_drawn_list_says_when_it_is_cut_short(busy, run):
    result = run("allocations", "--limit", "2")
    assert [row[:4] for row in cells(result)[1:]] == [
        ["banner", "default", "n2", "cpu=3"],
        ["serve", "research.vision", "n1/gpu1", "gpu=0.5"],
    ]
    assert "first 2 of 3" in result.stderr


def test_waiting_requests_are_listed_with_their_reason(busy, run):
    assert cells(run("allocations", "--waiting"))[1] == ["sweep", "research.vision", ANY, "no GPU left"]
    assert [row["name"] for row in json.loads(run("allocations", "--waiting", "--json").stdout)["waiting"]] == ["sweep"]


async def test_a_waiting_row_has_its_outlook_however_it_is_read_but_not_that_of_an_earlier_request(busy, view):
    busy.queue("again")
    await busy.show()
    present = {"reason": {"code": "held", "message": "kept for another"}, "expected_start": "2036-01-01T00:00:00Z"}
    outlooks = {name: json.dumps({"allocation_id": "8"} | present) for name in ("sweep", "again")}
    async with connect(busy.settings) as client:
        await client.hset(busy.keys.outlook, mapping=outlooks)

    contents = await view.contents(Table.WAITING, Table.HOSTS)
    again, sweep = rows = list(contents.rows(Table.WAITING))
    assert sweep.items() >= (present | {"queued_reason": again["reason"]}).items()
    assert (again["reason"]["code"], "expected_start" in again) == ("full", False)
    assert (await view.page(Table.WAITING)).rows == await view.find_work(["again", "sweep"]) == rows
    assert (await view.find(Table.WAITING, "sweep"))[1] == sweep
    assert differences(contents, busy.ledger) == []

    asked = {"type": EXPLAINED, "data": {"name": "sweep", "allocation_id": "8", "state": "waiting"}}
    told = await asyncio.to_thread(with_expected_start, busy.settings, asked)
    assert told["data"] == asked["data"] | {"expected_start": present["expected_start"], "estimated_by": "view"}
    assert await asyncio.to_thread(with_expected_start, nowhere(), asked) == asked


def test_what_is_left_of_a_budget_is_whole_again_once_it_is_renewed():
    queue = {"name": "a", "stopped": False, "running": 0, "waiting": 0, "budget_left": {"gpu": 12.345}}
    queue |= {
        "budget": {"hours": {"gpu": 100}, "per": "week"},
        "guarantee": {},
        "limit": {},
        "used": {},
        "borrowed": {},
    }
    for renews_at, left in (("8000-01-01", "12.3"), ("2020-01-01", "100")):
        *_, line = queue_tree([queue | {"budget_renews_at": renews_at}]).lines(200)
        assert f"gpu={left} of 100 a week" in line.plain


def test_hosts_are_listed_and_one_is_drawn_as_a_tree(busy, run):
    assert cells(run("hosts"))[1] == ["n1", "ready", "2", "cpu=0/64, memory=0/256Gi, gpu=1.5/2"]
    assert cells(run("hosts", "n1"))[1:] == [
        ["n1", "cpu=0/64, memory=0/256Gi", "ads/web: cpu=0/2", "ready"],
        ["└ n1/gpu0", "gpu=1/1", "model=T4"],
        ["└ n1/gpu1", "gpu=0.5/1", "model=T4"],
    ]
    assert [row["name"] for row in json.loads(run("hosts", "--json").stdout)["hosts"]] == ["n1", "n2"]
    with pytest.raises(AllotterError, match="no host 'n3'"):
        run("hosts", "n3")


def test_reservations_are_shown_by_role_static_ones_included(busy, run):
    drawn = cells(run("reservations"))
    assert drawn[1:3] == [["ads", "cpu=3/8"], ["ads/web", "cpu=0/2"]]
    assert drawn[-1] == ["res-1", "ads/web", "n1", "cpu=2"]
    assert set(json.loads(run("reservations", "--json").stdout)["roles"]) == {"ads", "ads/web"}


def test_markup_and_control_characters_in_a_name_stay_text(log, run):
    log.grant("[red]:smile:\x1b[2J")
    run_apart(log.show())
    assert cells(run("allocations"))[1][0] == r"[red]:smile:\x1b[2J"


def test_a_stale_view_is_shown_with_a_warning(log, run):
    run_apart(log.show(age=600))
    result = run("capacity", "--json")
    assert json.loads(result.stdout)["stale"] is True
    assert "stale: it stops at decision 1" in result.stderr


def test_an_absent_view_is_one_line_and_a_failure(cli):
    result = cli("capacity", "--json", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert re.fullmatch(r"allotter: Redis has no view of pool 'default'.*\n", result.stderr)


def test_the_manual_reads_a_view_with_another_client(busy, settings):
    manual = (Path(__file__).parents[2] / "docs" / "views.md").read_text()
    [script] = re.findall(r"```sh\n(redis-cli .*?)```", manual, re.S)
    server = Path(redis_server())
    script = script.replace("allotter:{", f"{settings.topic_prefix}:{{")
    script = script.replace("redis-cli", str(server.with_name(server.name.replace("server", "cli"))))
    printed = subprocess.check_output(["sh", "-ec", script], env=environment(settings), text=True).splitlines()
    sequence, capacity, host, *names = printed[-6:]
    assert (sequence, json.loads(capacity)["hosts"], json.loads(host)["name"]) == ("8", 2, "n1")
    assert names == ["banner", "serve", "train"]
