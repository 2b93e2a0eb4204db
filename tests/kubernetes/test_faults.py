"""The quicker faults. outages.py has the rest."""

import asyncio
from collections import Counter
from contextlib import aclosing

import pytest

from allotter import AllotterError
from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.access import Access
from allotter_services.kubernetes.api.connection import Api
from allotter_services.kubernetes.api.watching import Watch
from allotter_services.kubernetes.cluster.store import Store
from tests.support.waiting import eventually, wait_until


def test_a_standby_takes_over_from_a_leader_that_is_killed_in_a_burst(stage, case):
    for name in "abcd":
        case.node(name, gpus=8)
    case.pod("ends-unseen", gpus=8)
    case.bound("ends-unseen")
    standby = stage.start_scheduler()
    wait_until(lambda: "standing by" in standby.output())
    for at in range(40):
        case.pod(f"p{at}", cpu="100m", gpus=1)
        if at == 12:
            stage.scheduler.kill()
            stage.scheduler = standby
            case.remove("ends-unseen")
    lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/allotter"
    case.call("PATCH", lease, {"spec": {"leaseDurationSeconds": 1}})  # or the test would wait out a whole term
    wait_until(lambda: len(case.placed()) >= 32)
    case.holds({name: [node] for name, node in case.placed().items()})
    assert Counter(case.placed().values()) == dict.fromkeys("abcd", 8)


async def test_a_watch_whose_history_has_gone_lists_again_and_misses_no_deletion(stage, case, caplog):
    stage.define("example.com/v1", "Widget")  # a new kind, whose history starts long after version 1
    store = Store(Agenda(), "/apis/example.com/v1/widgets", dict)
    store.put(case.create("example.com/v1", "Widget", "gone"))
    case.call("DELETE", f"/apis/example.com/v1/namespaces/{case.name}/widgets/gone")
    case.create("example.com/v1", "Widget", "new")
    async with aclosing(Api(Access(stage.server.write_kubeconfig()))) as api:
        watch = Watch(api, store.path, store, lambda: None)
        watch._version = "1"
        watching = asyncio.create_task(watch.run())
        await eventually(lambda: store.items.keys() == {f"{case.name}/new"})
        watching.cancel()
    assert 410 in [record.cause.status for record in caplog.records if hasattr(record, "cause")]


@pytest.mark.parametrize(
    ("method", "path"),
    [("GET", "secrets"), ("DELETE", "pods/p"), ("POST", "pods"), ("PATCH", "pods/p"), ("GET", "configmaps")],
)
def test_the_service_account_may_do_no_more_than_it_needs(stage, method, path):
    headers = {"Authorization": f"Bearer {stage.account_token}"}
    assert stage.server.http.request(method, f"/api/v1/namespaces/default/{path}", headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "not found"),
        ("", "not in the form of a kubeconfig"),
        ("kind: Config", "lacks 'clusters'"),
        ("clusters: []\ncontexts: []", "No current context"),
        ("users:\n- token: secret: [", "line 2 is not YAML"),
    ],
)
def test_a_faulty_kubeconfig_is_named_with_its_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "config").write_text(text)
    with pytest.raises(AllotterError, match=cause) as raised:
        Access(tmp_path / "config")
    assert "secret" not in str(raised.value)
