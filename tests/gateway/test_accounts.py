"""Usage through the gateway."""

import json

import pytest

from tests.gateway.stack import refusal
from tests.support.cli import run_cli


def test_any_reader_is_told_usage_and_the_command_line_prints_the_same(gateway, stack_settings, name):
    alice = gateway.as_("alice")
    grant = alice.decide("allocation.request", name=name, queue="research.speech", resources={"cpu": 2}, metadata={})
    end = alice.decide("allocation.release", name=name)
    period = {"from": grant["time"], "to": end["time"]}
    answer = gateway.as_("reader").view("usage", by="user,day", zone="Asia/Tokyo", at_least=end["id"], **period)
    [row] = (row for row in answer["rows"] if row["user"] == "alice")
    assert row["started"] == 1 and row["hours"]["cpu"] > 0

    flags = ("usage", "--by", "user,day", "--from", grant["time"], "--to", end["time"], "--json")
    for settings in (gateway.settings_of("reader"), stack_settings):
        assert json.loads(run_cli(*flags, settings=settings, env={"TZ": "Asia/Tokyo"}).stdout)["rows"] == answer["rows"]


@pytest.mark.parametrize("query", ["by=owner", "from=monday", "zone=/etc/passwd", "step=0", "by=day&step=60", "form=1"])
def test_a_bad_question_of_usage_is_refused(gateway, query):
    assert refusal(gateway.as_("reader").get(f"/v1/pools/main/usage?{query}")) == (422, "invalid")
