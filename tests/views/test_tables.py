"""Tables in 80 columns, and how their values are spelt."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from allotter.amounts import to_held
from allotter_services.cli.decision_lines import member_text
from allotter_services.cli.spelling import amount_text, paths_text, span_text
from allotter_services.cli.tables import Table
from tests.support.cli import run_cli
from tests.support.pools import run_apart

VALUES = st.text("abc=/漢", min_size=1, max_size=30)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(VALUES, st.lists(VALUES, max_size=4), st.lists(VALUES, max_size=4), VALUES), max_size=4))
def test_any_table_fits_with_every_value_whole(rows):
    table = Table("name", "one", "two", "three")
    for row in rows:
        table.add(*row)
    lines = [line.plain.rstrip() for line in table.lines(80)]
    assert max(map(cell_len, lines)) <= 80
    words = set(re.split(r"[,\s]+", "\n".join(lines)))
    assert {value for name, one, two, three in rows for value in (name, *one, *two, three)} <= words


def test_a_real_pool_fits_80_columns_and_shows_users_and_ranges_of_devices(log):
    gpus = [{"path": f"gpu{at}", "resources": {"gpu": 1, "gpu_memory": 81920}} for at in range(8)]
    host = {"path": "", "resources": {"cpu": 128, "memory": 1048576, "disk": 7340032}}
    log.decide("pool.configured", queues={"research": {"queues": {"vision": {}}}})
    log.decide("inventory.updated", name="dgx-17", report={"providers": [host, *gpus]})
    claims = [{"provider": "dgx-17", "resources": {"cpu": 96, "memory": 1500}}]
    claims += [{"provider": f"dgx-17/{gpu['path']}", "resources": gpu["resources"]} for gpu in gpus]
    about = {"allocation_id": "4", "queue": "research.vision", "owner": "/test", "request": {"user": "alice"}}
    log.decide("allocation.granted", name="train-llm", members=[{"host": "dgx-17", "claims": claims}], **about)
    run_apart(log.show())
    for command, values in {
        "allocations": {"train-llm", "alice", "research.vision", "dgx-17/gpu0-7", "memory=1500Mi", "gpu_memory=640Gi"},
        "hosts dgx-17": {"dgx-17/gpu0-7", "memory=1500Mi/1Ti", "gpu_memory=80Gi/80Gi"},
    }.items():
        drawn = run_cli(*command.split(), settings=log.settings, env={"COLUMNS": "80"}).stdout
        assert max(map(len, drawn.splitlines())) <= 80
        assert values <= set(re.split(r"[,\s]+", drawn))


@pytest.mark.parametrize(
    ("mebibytes", "text"),
    [(0, "0"), (300, "300Mi"), (1023, "1023Mi"), (1500, "1500Mi"), (1536, "1.5Gi"), (2**20, "1Ti"), (0.5, "512Ki")],
)
def test_an_amount_is_spelt_as_a_request_would_in_tables_and_in_decisions(mebibytes, text):
    assert amount_text("memory", mebibytes) == text
    assert to_held(text, "Mi", round_up=True) == mebibytes * 2**20
    assert (
        member_text({"host": "n", "claims": [{"provider": "n", "resources": {"memory": mebibytes}}]})
        == f"n memory={text}"
    )


def test_only_a_long_figure_is_rounded_and_none_has_an_exponent():
    assert [amount_text("memory", 503_217_153), amount_text("cpu", 0.1 + 0.2), amount_text("cpu", 1e13)] == [
        "479.9Ti",
        "0.3",
        "10000000000000",
    ]


def test_only_numbered_devices_of_one_parent_are_joined():
    paths = ["n1/gpu5", "n1/gpu0", "n1/gpu1", "n2/gpu2", "n1", "n2", "n1/GPU-ab1", "n1/GPU-ab2", "n1/gpu07"]
    assert paths_text(paths) == ["n1/gpu0-1,5", "n2/gpu2", "n1", "n2", "n1/GPU-ab1", "n1/GPU-ab2", "n1/gpu07"]


def test_a_span_has_its_two_largest_units():
    assert list(map(span_text, (-3, 59, 61, 3605, 90_000))) == ["0s", "59s", "1m1s", "1h", "1d1h"]
