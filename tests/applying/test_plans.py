"""Plans, made from the rows of a pool's ledger and decided by its engine."""

import itertools
import random

import pytest
from msgspec.json import decode, encode

from allotter.envelope import Envelope
from allotter_services.applying.configuration import operators_part
from allotter_services.applying.planning import make_plan, tables_for
from allotter_services.applying.wanted import read_commands
from allotter_services.cli.configuration_text import as_yaml, change_lines, spelt
from allotter_services.codec.engine import Engine
from allotter_services.history.past import describe_state
from allotter_services.views.results import Contents, Position
from tests.history.logs import command, host, request, write


class Pool:
    def __init__(self, folder):
        self.file, self._engine, self._numbers = folder / "file", Engine("lab"), itertools.count()

    def send(self, *commands, source="/cli"):
        """The decisions. No command may be refused."""
        decisions = []
        for one, number in zip(commands, self._numbers, strict=False):
            data = decode(encode(one["data"]))
            decisions += self._engine.decide(Envelope(number, 0, source, str(number), one["type"], data))
        assert [one for one in decisions if one["type"].startswith("allotter.command.")] == []
        return decisions

    @property
    def state(self):
        return decode(encode(describe_state(self._engine.ledger)))

    def plan(self, *commands):
        """Without commands, for the file as it is."""
        placed, state = list(read_commands([write(self.file, commands) if commands else self.file])), self.state
        tables = {table: list(map(encode, state[table])) for table in tables_for(placed)}
        return make_plan(placed, Contents(Position(0, "", 0), state, state["queues"], tables))

    def apply(self, *commands):
        """The lines shown. It must ask if it revokes, and leave nothing for a second run."""
        plan = self.plan(*commands)
        assert plan.faults == []
        decisions = self.send(*itertools.chain(*plan.stages))
        lines = [line.strip() for change in plan.changes for line in change_lines(change, plan.resource_types)]
        announced = {name for line in lines if line.startswith("! revokes") for name in line[10:].split(", ")}
        assert {one["subject"] for one in decisions if one["type"].endswith(".revoked")} == announced
        again = self.plan(*commands)
        assert (again.changes, again.stages, again.faults) == ([], [], [])
        self.asked = any(change.needs_consent for change in plan.changes)
        return lines


@pytest.fixture
def lab(tmp_path):
    return Pool(tmp_path)


def configure(**parts):
    return command("pool.configure", **parts)


def report(name="n1", **fields):
    return command("inventory.update", name=name, **fields)


def reserve(name="r", role="ads", **fields):
    return command("reservation.create", name=name, **{"host": "n1", "role": role, **fields})


def test_a_first_tree_replaces_the_default_queue_without_a_question(lab):
    assert lab.apply(configure(queues={"a": {"limit": {"mem": 2048}}})) == ["+ queue a", "limit.memory: 2Gi"]
    assert not lab.asked


def test_another_spelling_is_no_difference(lab):
    lab.apply(configure(queues={"a": {"limit": {"memory": "1Gi"}}}, policy={"grace": "1m"}), host("n1", gpu=2))
    cards = [{"name": f"gpu{number}", "resources": {"gpus": 1}} for number in (1, 0)]
    same = configure(queues={"a": {"limit": {"mem": 1024, "cpu": "unlimited"}}}, policy={"grace": 60})
    assert lab.apply(same, report(children=cards)) == []


def test_a_part_that_the_files_give_is_whole_and_the_rest_is_left_alone(lab):
    queues = {"a": {"queues": {"x": {}, "y": {}}}, "b": {}}
    lab.send(configure(queues=queues, profiles={"p": {}, "q": {}}, functions={"f": {}}), host("n1", cpu=1))

    lines = lab.apply(configure(queues={"a": {"queues": {"x": {}}}}, profiles={"p": {}}), host("n2", cpu=1))

    assert [line for line in lines if line[0] == "-"] == ["- profile q", "- queue a.y", "- queue b"]
    assert lab.asked
    assert (list(lab.state["configuration"]["functions"]), len(lab.state["hosts"])) == (["f"], 2)


def test_one_queue_changes_alone(lab):
    lab.send(configure(queues={"a": {"limit": {"gpu": 1, "cpu": 1}}, "b": {}}))
    assert lab.apply(command("queue.configure", name="a", limit={"gpu": 2})) == ["~ queue a", "limit.gpu: 1 -> 2"]
    assert not lab.asked


def test_budgets_taints_and_tests_of_labels_are_applied_and_another_spelling_of_them_is_no_difference(lab):
    where = {"labels": {"zone": {"not_in": ["b"]}, "spot": {"exists": False}}, "any_of": [{"hosts": ["n1"]}]}
    queue = {"budget": {"hours": {"gpu": 1000}}, "max_duration": "2d", "order": "fair", "where": where}
    taints = command("host.configure", name="n1", taints=["z", "a"])
    lines = lab.apply(configure(queues={"a": queue}), report(resources={"gpu": 1}, taints=["spot"]), taints)
    shown = {"budget.hours.gpu: 1000", "max_duration: 2d", 'where.labels.zone.not_in: ["b"]', 'n1: taints=["spot"]'}
    assert shown | {'taints: none -> ["a","z"]'} <= set(lines)

    same = queue | {"budget": {"hours": {"gpus": "1k"}, "per": "month"}, "max_duration": "48h"}
    assert lab.apply(configure(queues={"a": same}), report(resources={"gpu": 1}), taints) == [
        "~ host n1",
        'n1.taints: ["spot"] -> none',
    ]
    written = spelt(operators_part(lab.state["configuration"]), {})
    assert lab.apply(configure(**written)) == []


def test_the_record_limit_is_the_allocator_s(lab):
    lab.send(configure(policy={"record_bytes": 2**20}))
    assert lab.apply(configure(policy={})) == lab.apply(configure(policy={"record_bytes": 2**21})) == []
    assert operators_part(lab.state["configuration"])["policy"] == {}


def test_a_type_goes_after_the_hosts_have_dropped_it(lab):
    lab.send(configure(resource_types={"tpu": {}}), host("n1", tpu=1, cpu=1))
    assert "- resource type tpu" in lab.apply(configure(resource_types={}), host("n1", cpu=1))


def test_a_guarantee_that_may_evict_needs_a_yes(lab):
    lab.send(configure(queues={"a": {}, "b": {}}), host("n1", gpu=1), request("x", queue="a"), request("y", queue="b"))
    lab.apply(command("queue.configure", name="b", limit={"gpu": 1}))
    assert not lab.asked
    assert "! may evict work for what waits in b" in lab.apply(
        command("queue.configure", name="b", guarantee={"gpu": 1})
    )
    assert "deadline" in lab.state["allocations"][0]


@pytest.mark.parametrize(
    "change, losses",
    [
        (host("n1", gpu=1), ["! removes n1/gpu1", "! revokes second"]),
        (report(resources={"gpu": 2}, healthy=False), ["! revokes first, second"]),
        (command("inventory.remove", name="n1"), ["! revokes first, second"]),
        (host("n1", gpu=3), []),
    ],
)
def test_what_a_host_s_change_would_revoke_is_named(lab, change, losses):
    lab.send(host("n1", gpu=2), request("first"), request("second"), source="/agent")
    assert [line for line in lab.apply(change) if line[0] == "!"] == losses
    assert lab.asked == bool(losses)


@pytest.mark.parametrize(
    "before, after",
    [
        ({"resources": {"cpu": {"total": 8, "max": 4}}}, {"resources": {"cpu": 8}}),
        ({"resources": {"ports": "[1-2]"}}, {"resources": {"ports": "[3-4]"}}),
        ({"resources": {"fpga": 1}, "function": "gzip"}, {"resources": {"fpga": 1}, "function": "aes"}),
    ],
)
def test_a_change_that_leaves_the_totals_is_seen(lab, before, after):
    lab.apply(report(**before))
    assert lab.apply(report(**after))[0] == "~ host n1"


def test_labels_go_on_a_host_that_the_files_do_not_report(lab):
    lab.send(report(labels={"rack": "r1"}), command("host.configure", name="n1", labels={"old": "1"}, traits=["SPOT"]))
    lines = lab.apply(command("host.configure", name="n1", labels={"team": "ml"}))
    assert lines == ["~ labels of host n1", "labels.old: 1 -> none", "labels.team: none -> ml"]
    assert [(row["labels"], row["traits"]) for row in lab.state["hosts"]] == [({"rack": "r1", "team": "ml"}, ["SPOT"])]


@pytest.mark.parametrize(
    "before, after",
    [
        ({"cpu": 2}, {"cpu": 3}),
        ({"cpu": 2, "gpu": 1}, {"cpu": 2}),
        ({"gpu": 2}, {"gpu": 1}),
        ({"gpu": 0.5, "gpu_memory": "1Gi"}, {"gpu": 0.5}),
        ({"gpu_memory": "4Gi"}, {"gpu_memory": "8Gi"}),
        ({"ports": "[1-2]"}, {"ports": "[3-4]"}),
        ({"ports": 2}, {"ports": 3}),
    ],
)
def test_a_changed_reservation_is_made_again_after_a_yes(lab, before, after):
    lab.send(host("n1", cpu=8, gpu=2, gpu_memory="16Gi", ports="[1-9]"))
    assert lab.apply(reserve(resources=before))[0] == "+ reservation r" and not lab.asked
    assert lab.apply(reserve(resources=after))[0] == "~ reservation r" and lab.asked
    assert lab.apply(command("reservation.delete", name="r")) == ["- reservation r"] and lab.asked


def test_a_reservation_out_of_a_static_one_is_no_change_of_the_host(lab):
    machine = report(resources={"cpu": 8}, reservations=[{"role": "ads", "resources": {"cpu": 4}}])
    lab.apply(machine, reserve(role="ads/web", from_role="ads", resources={"cpu": 4}))
    assert lab.apply(machine) == []


@pytest.mark.parametrize(
    "wrong, fault",
    [
        (request("a"), "file:2: apply does not take allotter.allocation.request; send it with `allotter publish`"),
        (host("n2", memroy=1), "file:2: resources: 'memroy' is not a declared resource type"),
        ({"type": "allotter.pool.configure", "data": {"queues": []}}, "file:2: queues: "),
        (command("host.configure", name="n9", labels={}), "file:2: there is no host 'n9'"),
        (reserve("new", resources={"tpu": 1}), "file:2: resources: 'tpu' is not"),
        (configure(queues={"other": {}}), "queue default has 1 live and 0 waiting allocations"),
        (command("reservation.delete", name="r"), "reservation r is in use by allocation job"),
        (report(generation=1, resources={"gpu": 3}), "generation 1 of n1 is older than 5"),
    ],
)
def test_a_fault_is_found_before_anything_is_sent(lab, wrong, fault):
    lab.send(report(generation=5, resources={"gpu": 1}), reserve(resources={"gpu": 1}), request("job", role="ads"))
    [found] = lab.plan(host("fine", cpu=1), wrong).faults
    assert fault in found


def test_the_printed_configuration_makes_the_same_pool(lab, tmp_path):
    awkward = ["no", "1.10", "007", "1e3", "-.5", "null", "a: b", "é\u202e\x1b", "<<", "grace", "limit"]
    metadata = {"lease": 60, "resources": {"memory": 1024}, "numbers": [1e-7, 1e22, 1e-200], "words": awkward}
    lab.send(
        configure(
            resource_types={"net": {"unit": "M"}, "disk": None, "serial": {"kind": "set"}},
            queues={name.replace(".", ""): {"limit": {"net": "10G", "memory": "1000001"}} for name in awkward}
            | {
                "a": {
                    "guarantee": {"gpu": "50%", "cpu": "2w"},
                    "where": {"labels": {"cuda": awkward}},
                    "queues": {"b": {}},
                }
            },
            profiles={
                "p": {"resources": {"memory": "1.5Gi", "ports": "[1-2]", "serial": ["x"]}, "metadata": metadata},
                "q": {"alternatives": [{"groups": [{"resources": {"gpu_memory": 0.001}, "count": 2}]}], "lease": 90061},
            },
            functions={"gzip": {}},
            policy={"grace": 0, "hold_after": "2h", "preempt": False},
        )
    )
    configuration, other = lab.state["configuration"], Pool(tmp_path)
    data = spelt(operators_part(configuration), configuration["resource_types"])
    lab.file.write_text(text := as_yaml([{"type": "allotter.pool.configure", "data": data}]), encoding="utf-8")

    assert lab.apply() == []
    other.apply()
    assert other.state["configuration"] == configuration
    assert all(map(str.isprintable, text.splitlines())) and "net: 10G" in text and "hold_after: 2h" in text


def random_files(choose):
    def some(*entries):
        return dict(entry for entry in entries if choose((True, False)))

    def queue():
        return some(("limit", {"gpu": choose((4, 9))}), ("stopped", True))

    yield configure(
        queues={"default": {}}
        | some(("a", queue() | {"queues": some(("x", queue()), ("y", queue()))}), ("b", queue())),
        profiles=some(("p", {"priority": choose((1, 2))}), ("q", {})),
        policy=some(("grace", choose((1, 2))), ("placement", "spread")),
    )
    for name in ("n1", "n2"):
        static = ("reservations", [{"role": "ads", "resources": {"cpu": choose((1, 2))}}])
        own = some(("labels", {"rack": choose("12")}), ("traits", ["AVX"]), ("ttl", choose(("1h", "2h"))), static)
        yield report(name, resources={"cpu": choose((8, 16)), "gpu": choose((1, 2, 4))}, **own)
        yield command("host.configure", name=name, labels=some(("rack", choose("12"))), traits=choose(([], ["AVX"])))
    yield reserve(role=choose("ab"), host=choose(("n1", "n2")), resources={"cpu": choose((1, 2))})


def test_whatever_a_pool_was_it_ends_as_one_that_was_sent_the_files(lab, tmp_path):
    def described(pool):
        hosts = [(row["labels"], row["traits"], row.get("ttl"), len(row["providers"])) for row in pool.state["hosts"]]
        return pool.state["configuration"], pool.state["reservations"], pool.state["roles"], hosts

    choose = random.Random(1).choice
    for round in range(40):
        files, fresh = list(random_files(choose)), Pool(tmp_path)
        lab.apply(*files)
        fresh.send(*files)
        assert described(lab) == described(fresh)
        lab.send(request(f"job-{round}", wait=False))
