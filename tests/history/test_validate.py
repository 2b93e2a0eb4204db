"""`allotter validate` checks commands offline."""

import pytest

from tests.history.logs import command, decided, host, request, write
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


TREE = """\
# The lab's queues
- {type: allotter.clock.tick}
- type: allotter.pool.configure
  data:
    resource_types: {tpu: {}}
    queues:
      lab:
        guarantee: {gpu: 4, tpu: 1}
        queues:
          vision: {guarantee: {gpu: 3, gpuu: 1}, limit: {cpu: 2w, memory: -1}}
          speech:
            guarantee: {gpu: 3}
            limt: {gpu: 1}
            max_priority: high
      a.b: {}
      prod: {guarantee: {cpu: 70%}, limit: {gpu: [1]}}
      batch: {guarantee: {cpu: 70%}}
    policy: {grace: soon}
"""


def test_each_error_of_a_tree_has_its_own_line(allotter, tmp_path):
    (path := tmp_path / "queues.yaml").write_text(TREE)
    expected = [
        (3, "the top queues are guaranteed 140% of cpu"),
        (3, "policy.grace: "),
        (7, "the children of queue lab are guaranteed 6 gpu, more than its own 4"),
        (10, "queue lab.vision: guarantee: 'gpuu' is not a declared resource type"),
        (10, "queue lab.vision: limit.cpu: only a guarantee can be a weight"),
        (10, "queue lab.vision: limit.memory: -1 is negative"),
        (11, "queue lab.speech: limt: unknown field; did you mean 'limit'?"),
        (11, "queue lab.speech: max_priority: "),
        (15, "queue a.b: "),
        (16, "queue prod: limit.gpu: should be a number or a string"),
    ]
    lines = allotter("validate", path, status=1).stdout.splitlines()
    for line, (number, start) in zip(lines, expected, strict=True):
        assert line.startswith(f"{path}:{number}: error: {start}")


@pytest.mark.parametrize(
    "queues, codes",
    [
        ({"a": {"limit": {"tpu": 1}}, "b": {"limit": {"gpu": "1w"}}}, ["unknown_resource", "invalid"]),
        ({"a": {"limit": {"gpu": 1, "gpus": 1, "tpu": 1}}}, ["invalid", "unknown_resource"]),
        ({"a": None}, ["invalid"]),
        ({"a": 3, "b": {"queues": []}}, ["invalid", "invalid"]),
    ],
)
def test_the_allocator_gives_the_first_of_a_tree_s_errors(findings, queues, codes):
    configure = command("pool.configure", queues=queues)
    assert findings([configure], status=1) == [(1, "error", code) for code in codes]
    assert decided([configure])[0]["data"]["reason"]["code"] == codes[0]


def test_a_tree_that_is_too_deep_is_one_error(findings):
    tree = {}
    for _ in range(40):
        tree = {"q": {"queues": tree}}
    assert findings([command("pool.configure", queues=tree)], status=1) == [(1, "error", "too_large")]


@pytest.mark.parametrize(
    "queues, gpus, warning",
    [
        ({"a": {"guarantee": {"gpu": 6}}, "b": {"guarantee": {"gpu": 4}}}, 8, "10 gpu, and the hosts have 8"),
        ({"a": {"queues": {"b": {"guarantee": {"gpu": 9}}}}}, 8, "9 gpu, and the hosts have 8"),
        ({"a": {"guarantee": {"gpu": 6}}, "b": {"guarantee": {"gpu": 2}}}, 8, None),
        ({"a": {"guarantee": {"gpu": 600}}}, None, None),
        ({"a": {"guarantee": {"gpu": 6}, "limit": {"gpu": 4}}}, None, "a is guaranteed 6 gpu, above its limit of 4"),
        ({"a": {"limit": {"gpu": 4}, "queues": {"b": {"guarantee": {"gpu": 6}}}}}, None, "above queue a's limit of 4"),
        ({"a": {"guarantee": {"gpu": 6}, "limit": {"gpu": "50%"}}}, 8, "6 gpu, above its limit of 4"),
        ({"a": {"guarantee": {"gpu": 6}, "limit": {"gpu": "50%"}}}, None, None),
        ({"a": {"guarantee": {"gpu": "75%"}, "limit": {"gpu": 4}}}, 8, "6 gpu, above its limit of 4"),
        ({"a": {"guarantee": {"gpu": "75%"}, "limit": {"gpu": "50%"}}}, None, "75% of gpu, above its limit of 50%"),
        ({"a": {"guarantee": {"gpu": "1w"}, "limit": {"gpu": 4}}}, 8, None),
    ],
)
def test_a_guarantee_that_cannot_be_kept_is_a_warning(allotter, tmp_path, queues, gpus, warning):
    hosts = [host("n1", gpu=gpus // 2), host("n2", gpu=gpus // 2)] if gpus else []
    lines = allotter("validate", write(tmp_path / "log", [command("pool.configure", queues=queues), *hosts])).stdout
    assert [(":1: warning: " in line, warning in line) for line in lines.splitlines()] == [(True, True)] * bool(warning)


def test_a_warning_is_on_the_line_that_last_changed_its_queue(findings):
    events = [
        command("pool.configure", queues={"a": {"guarantee": {"gpu": 2}}, "b": {}}),
        command("queue.configure", name="a", limit={"gpu": 1}),
        command("queue.configure", name="b", limit={"gpu": 1}),
    ]
    assert findings(events, status=0) == [(2, "warning", "above_limit")]
