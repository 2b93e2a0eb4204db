"""Whose account a pod runs on, and what preemption does to it."""

from allotter.commands import Drain
from tests.support.waiting import wait_until


def protect(case, app, allowed):
    """A disruption budget, with the status that its controller would give it."""
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": app}}}
    case.create("policy/v1", "PodDisruptionBudget", app, spec=spec)
    allow(case, app, allowed)


def allow(case, app, allowed):
    status = {"observedGeneration": 1, "disruptionsAllowed": allowed, "currentHealthy": 1, "desiredHealthy": 1}
    path = f"/apis/policy/v1/namespaces/{case.name}/poddisruptionbudgets/{app}/status"
    case.call("PATCH", path, {"status": status})


def run(case, *names):
    case.bound(*names)
    for name in names:
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        case.call("PATCH", f"{case.pods}/{name}/status", {"status": status})


def test_the_queue_is_the_label_or_the_namespace_or_the_default(case):
    case.node("a")
    case.pod("early")
    case.bound("early")
    case.queue()
    case.queue(other := case.full("other"), limit={"cpu": 1})
    case.pod("labelled", labels={"allotter/queue": other})
    case.bound("labelled")
    case.pod("plain")
    case.bound("plain")
    queues = {name: row["queue"] for name, row in case.allocations().items()}
    assert queues == {"early": "default", "plain": case.name, "labelled": other}
    case.pod("over", labels={"allotter/queue": other})
    assert case.waits("over", "queue_limit")["reason"] == "WaitingForQuota"


def test_a_namespace_is_confined_to_its_queues(case):
    def confine(queues):
        case.call(
            "PATCH", f"/api/v1/namespaces/{case.name}", {"metadata": {"annotations": {"allotter/queues": queues}}}
        )

    confine(team := case.full("team"))
    for name in (team, f"{team}.a", f"{team}s"):
        case.queue(name)
    case.node("a")
    case.pod("inside", labels={"allotter/queue": f"{team}.a"})
    case.bound("inside")
    case.pod("outside", labels={"allotter/queue": f"{team}s"})
    case.pod("unlabelled")
    case.waits("outside", "may not use")
    case.waits("unlabelled", "may not use the queue default")
    confine(f"{team}, default")
    case.bound("unlabelled")


def test_a_waiting_pod_is_told_when_it_may_start(case):
    case.queue()
    case.node("a", cpu=1)
    case.pod("first", annotations={"allotter/duration": "1h"})
    case.bound("first")
    case.pod("second")
    case.waits("second", f"expected to start at {case.allocations()['first']['ends_at']}")


def test_the_successor_is_bound_only_once_its_victim_has_gone(case):
    case.queue()
    case.node("a", gpus=2)
    case.pod("old", gpus=1)
    run(case, "old")
    case.pod("victim", gpus=1)
    run(case, "victim")
    case.pod("urgent", gpus=1, priorityClassName=case.priority(10))
    wait_until(lambda: case.terminating() == {"victim"})
    assert any(it.get("reason") == "EvictionByEvictionAPI" for it in case.get("victim")["status"]["conditions"])

    case.holds({"old": ["a"], "urgent": ["a"]})  # the notice has run out, and the victim is still there
    case.waits("urgent", "once the pods that are ending there have gone")
    case.pod("late", gpus=1)
    case.waits("late")
    assert ("Normal", "Preempted") in case.events("victim")
    case.remove("victim")
    case.bound("urgent")
    assert case.terminating() == set()
    assert "late" not in case.placed()


def test_a_victim_that_its_budget_protects_stays_and_another_goes(case):
    case.queue()
    case.node("a", gpus=2)
    protect(case, "db", allowed=0)
    case.pod("batch", gpus=1, priorityClassName=case.priority(5))
    case.pod("db", gpus=1, labels={"app": "db"})
    run(case, "batch", "db")
    case.pod("urgent", gpus=1, priorityClassName=case.priority(10))
    assert wait_until(case.terminating) == {"batch"}
    assert "disruption budget" in wait_until(lambda: case.events("db").get(("Warning", "PreemptionRefused")))
    assert "urgent" not in case.placed()
    case.remove("batch")
    case.bound("urgent")
    case.holds({"db": ["a"], "urgent": ["a"]})


def test_a_gang_is_evicted_whole_or_not_at_all(case):
    case.queue()
    case.node("a", gpus=2)
    protect(case, "db", allowed=0)
    case.gang("kept", 2, ["kept-0"], gpus=1, labels={"app": "db"})
    case.gang("kept", 2, ["kept-1"], gpus=1)
    run(case, "kept-0", "kept-1")
    case.node("b", gpus=2)
    case.gang("lost", 2, ["lost-0", "lost-1"], gpus=1, priorityClassName=case.priority(5))
    run(case, "lost-0", "lost-1")
    case.pod("urgent", gpus=1, priorityClassName=case.priority(10))
    wait_until(lambda: case.terminating() == {"lost-0", "lost-1"})
    case.remove("lost-0", "lost-1")
    assert case.bound("urgent") == ["b"]
    case.holds({"gang/kept": ["a", "a"], "urgent": ["b"]})


def test_a_pod_that_may_not_preempt_waits_for_room(case):
    case.queue()
    case.node("a", cpu=1)
    case.pod("first")
    run(case, "first")
    case.pod("polite", priorityClassName=case.priority(10, preemptionPolicy="Never"))
    case.waits("polite", "no_capacity")
    assert case.terminating() == set()
    case.set_phase("first", "Succeeded")
    case.bound("polite")


def test_a_drain_and_a_duration_end_pods(case):
    case.node("a")
    case.pod("brief", annotations={"allotter/duration": "1s"})
    case.pod("long")
    run(case, "long")
    assert wait_until(case.terminating) == {"brief"}
    case.stage.client.submit(Drain(name=case.full("a"), deadline="10s"))  # less than the pod takes to stop
    wait_until(lambda: case.terminating() == {"brief", "long"})
