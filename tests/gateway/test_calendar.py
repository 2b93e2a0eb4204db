"""Bookings, maintenance, budgets and expected starts, from the command line through the gateway."""

import json
import re
import time
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from allotter.errors import AllotterError, Forbidden
from allotter_services.cli.main import app
from tests.gateway.stack import refusal
from tests.support.cli import environment
from tests.support.waiting import wait_until

POOL = "planned"
QUEUES = {"default": {}, "research": {"queues": {"vision": {}}}, "prod": {}}
YEAR = datetime.now(UTC).year + 1


@pytest.fixture(scope="module")
def ops(gateway):
    ops = gateway.as_("ops", POOL)
    ops.decide("pool.configure", queues=QUEUES, policy={"grace": 0})
    return ops


@pytest.fixture
def run(gateway, ops, monkeypatch):
    """Runs a command on two fresh hosts, in Tokyo, once the view has all that went before."""

    def run(caller, *arguments):
        ops.view("capacity", at_least=ops.view("position")["sequence"])
        env = environment(gateway.settings_of(caller, POOL), COLUMNS=None)
        result = CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    for host, rack in (("n1", "r1"), ("n2", "r2")):
        ops.decide("inventory.update", name=host, resources={"gpu": 2}, labels={"rack": rack})
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        yield run
    time.tzset()
    for host in ("n1", "n2"):
        ops.decide("inventory.remove", name=host)


def cells(table):
    return [re.split(r" {2,}", line.strip()) for line in table.splitlines()]


def test_local_times_are_booked_listed_and_called_off(run):
    booked = run("chief", "book", "paper", "gpu=2", "--queue", "research.vision", "--host", "n1",
                 "--from", f"2 March {YEAR} 9am", "--for", "2d")  # fmt: skip
    assert re.search(rf"from \w+ {YEAR}-03-02 09:00 JST .* to \w+ {YEAR}-03-04 09:00 JST, for 2d", booked)
    planned = run("ops", "maintenance", "rack-2", "--label", "rack=r2", "--from", f"{YEAR}-03-01 8:00", "--to", "noon")
    assert "hosts selected now: 1" in planned

    calendar = json.loads(run("reader", "calendar", "--json"))
    assert [(it["name"], it["starts_at"]) for it in calendar["bookings"]] == [("paper", f"{YEAR}-03-02T00:00:00Z")]
    assert [row[:2] + row[4:] for row in cells(run("reader", "calendar"))[1:]] == [
        ["rack-2", "maintenance", "4h", "n2", "planned"],
        ["paper", "booking", "2d", "research.vision", "gpu=2", "n1", "planned"],
    ]

    with pytest.raises(AllotterError, match=rf"could start at \w+ {YEAR}-03-04 09:00 JST .cannot_book"):
        run("ops", "book", "all", "gpu=2", "--count", "2", "--from", f"{YEAR}-03-03", "--for", "1h")
    run("chief", "book", "paper", "--delete")
    run("ops", "maintenance", "rack-2", "--delete")
    assert run("reader", "calendar") == ""


def test_a_window_follows_the_hosts_that_it_selects(run, ops):
    run("ops", "maintenance", "rack-2", "--label", "rack=r2", "--from", "tomorrow 9:00", "--for", "4h")
    ops.decide("host.configure", name="n1", labels={"rack": "r2"}, taints=["team=ml"])
    assert json.loads(run("reader", "calendar", "--json"))["maintenance"][0]["hosts"] == ["n1", "n2"]
    run("ops", "maintenance", "rack-2", "--delete")
    run("ops", "maintenance", "now", "--host", "n2", "--from", "now", "--for", "1h")
    assert [row[:2] for row in cells(run("reader", "hosts"))[1:]] == [["n1", "tainted"], ["n2", "in maintenance (now)"]]
    assert "taint team=ml" in run("reader", "hosts", "n1")
    assert "would be queued" in run("ops", "request", "job", "gpu=1", "--dry-run")
    assert "n1/gpu" in run("ops", "request", "job", "gpu=1", "--tolerates", "team=*", "--dry-run")
    run("ops", "maintenance", "now", "--delete")


def test_only_administrators_and_the_queue_s_lead_book_and_only_administrators_plan_maintenance(gateway, run, ops):
    period = {"starts_at": f"{YEAR}-06-01T00:00:00Z", "ends_at": f"{YEAR}-06-02T00:00:00Z"}
    booking = {"name": "b", "queue": "research.vision", "resources": {"gpu": 1}, **period}
    ops.decide("booking.create", **booking | {"name": "theirs", "queue": "prod"})
    forbidden = [
        ("alice", "booking.create", booking),
        ("alice", "booking.delete", {"name": "b"}),
        ("reader", "booking.create", booking),
        ("chief", "booking.create", booking | {"queue": "prod"}),
        ("chief", "booking.create", booking | {"role": "ads"}),
        ("chief", "booking.create", booking | {"user": "alice"}),
        ("chief", "booking.delete", {"name": "theirs"}),
        ("chief", "booking.delete", {"name": "theirs", "if_queue": "prod"}),
        ("chief", "maintenance.create", {"name": "m", "where": {}, **period}),
        ("chief", "maintenance.delete", {"name": "m"}),
    ]
    for caller, kind, data in forbidden:
        assert refusal(gateway.as_(caller, POOL).submit(kind, **data)) == (403, "forbidden"), (caller, kind, data)
    assert gateway.as_("chief", POOL).submit("booking.delete", name="theirs", if_queue="research").status_code == 409
    with pytest.raises(Forbidden):
        run("alice", "request", "job", "gpu=1", "--booking", "theirs", "--queue", "prod")
    assert "expected to start" in run("solo", "request", "job", "gpu=1", "--booking", "theirs", "--dry-run")
    ops.decide("booking.delete", name="theirs")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("book b gpu=1 --from monday", "either --to or --for"),
        ("book b gpu=1 --from monday --to friday --for 2d", "either --to or --for"),
        ("book b gpu=1 --from monday --for 2", "has no unit"),
        ("book b gpu=1 --from 03/04 --for 2d", "day or the month"),
        ("book b gpu=1 --from 2036-01-02 --to 2036-01-01", "is not after"),
        ("book b gpu=1 --delete", "only the name"),
        ("maintenance m --from monday --for 2h", "either --all, or the hosts"),
        ("queue set prod --per week", "needs the hours"),
    ],
)
def test_bad_flags_name_their_cause(arguments, cause):
    with pytest.raises(AllotterError, match=cause):
        CliRunner().invoke(app, arguments.split(), env=environment(), catch_exceptions=False)


def test_a_queue_s_budget_and_rules_are_set_shown_and_deleted(run):
    said = run("ops", "queue", "set", "prod", "--budget", "gpu=1000", "--per", "week", "--max-duration", "2d",
               "--order", "fair")  # fmt: skip
    assert set(said.split()) == {"prod:", "budget.hours.gpu=1000", "budget.per=week", "max_duration=2d", "order=fair"}
    assert cells(run("reader", "queues"))[-1][-2:] == ["gpu=1000 of 1000 a week", "up to 2d, fair order"]
    assert "max_duration: 2d" in run("ops", "config")
    assert run("ops", "queue", "set", "prod", "--budget", "none", "--max-duration", "none") == "prod: order=fair\n"


def test_waiting_work_has_its_present_reason_and_its_start_and_running_work_its_end(run, ops):
    run("ops", "queue", "set", "default", "--limit", "gpu=4")
    grant = ops.decide("allocation.request", name="long", user="ann", resources={"gpu": 2}, count=2, duration="3h")
    assert (
        ops.decide("allocation.request", name="next", resources={"gpu": 1})["data"]["reason"]["code"] == "queue_limit"
    )
    run("ops", "queue", "set", "default", "--limit", "gpu=none")
    end = grant["data"]["ends_at"]
    local = f"{datetime.fromisoformat(end) + timedelta(hours=9):%F %H:%M}"

    def is_present():
        [row] = json.loads(run("reader", "allocations", "--waiting", "--json"))["waiting"]
        return row["reason"]["code"] != "queue_limit" and row.get("expected_start") == end

    wait_until(is_present)
    assert re.fullmatch(r"3h|2h5\dm", cells(run("reader", "allocations", "--waiting"))[1][3])
    assert re.search(rf"expected to start \w+ {local}", run("reader", "explain", "next"))
    assert re.search(
        rf"n1/gpu0.*n2/gpu1.*user ann, owner /gateway/ops\n  ends \w+ {local}", run("reader", "explain", "long"), re.S
    )

    ops.decide("host.drain", name="n1", deadline="30m")
    assert re.search(r"under notice.*\(drained\).*ends .* JST \(in (30m|2\dm)", run("reader", "explain", "long"), re.S)
    ops.decide("allocation.release", names=["next", "long"])
