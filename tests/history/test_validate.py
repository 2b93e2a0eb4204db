"""`allotter validate` checks commands offline."""

import pytest

from tests.history.logs import command, host, request, write
from tests.support.cli import json_lines


@pytest.fixture
def findings(allotter, tmp_path):
    def validate(events, *flags, status):
        result = allotter("validate", write(tmp_path / "log", events), "--json", *flags, status=status)
        return [(found["line"], found["severity"], found["code"]) for found in json_lines(result.stdout)]

    return validate


def test_a_good_file_passes(allotter, commands_file):
    result = allotter("validate", commands_file, "--strict")
    assert (result.stdout, result.stderr) == ("", "Checked 6 commands: 0 errors, 0 warnings.\n")


def test_every_fault_is_named_with_its_line(allotter, tmp_path):
    path = tmp_path / "fleet.yaml"
    path.write_text(
        "- type: allotter.inventory.update\n"
        "  data: {name: n1, resources: {gpus: 1, memroy: 4Gi}}\n"
        "- {type: allotter.allocation.requets, data: {name: a}}\n"
        "- {type: allotter.allocation.request, data: {name: a, resources: {cpu: -1}}}\n"
        "- {type: allotter.allocation.request, data: {name: a, wait: no}}\n"
        "- {type: allotter.clock.tick\n"
    )
    lines = allotter("validate", path, status=1).stdout.splitlines()
    causes = {1: "did you mean 'memory'", 3: "not a command type", 4: "negative", 5: "wait: ", 6: "not valid YAML"}
    for line, (number, cause) in zip(lines, causes.items(), strict=True):
        assert line.startswith(f"{path}:{number}: error: ")
        assert cause in line


def test_a_name_that_only_the_pool_may_know_is_a_warning(findings):
    assert findings([request("a", queue="ml")], status=0) == [(1, "warning", "unknown_name")]
    assert findings([request("a", queue="ml")], "--strict", status=1) == [(1, "warning", "unknown_name")]


def test_an_unknown_queue_does_not_hide_an_unknown_type(findings):
    wrong = request("a", queue="ml", groups=[{"resources": {"tpu": 1}}])
    assert findings([wrong], status=1) == [(1, "error", "unknown_resource")]


def test_a_request_that_fits_no_host_of_the_file_is_a_warning(findings):
    assert findings([request("a", gpu=2), host("n1", gpu=1), request("b", gpu=2)], status=0) == [
        (3, "warning", "never_fits")
    ]


def test_a_repeated_id_and_an_empty_file_are_warnings(findings):
    assert findings([request("a") | {"id": "x"}, request("b") | {"id": "x"}], status=0) == [(2, "warning", "duplicate")]
    assert findings([], status=0) == [(1, "warning", "empty")]


def test_a_file_may_use_the_types_that_an_earlier_one_declares(allotter, tmp_path):
    types = write(tmp_path / "types", [command("pool.configure", resource_types={"tpu": {}})])
    fleet = write(tmp_path / "fleet", [host("n1", tpu=4)])
    assert "'tpu'" in allotter("validate", fleet, status=1).stdout
    assert allotter("validate", types, fleet, "--strict").stdout == ""
