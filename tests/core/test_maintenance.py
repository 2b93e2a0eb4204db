"""Windows of maintenance."""

from tests.core.driver import Pool, at

RACK = {"labels": {"rack": "r2"}}


def planned(**configuration):
    pool = Pool(**configuration).with_host({"gpu": 2}, **RACK)
    assert pool.maintain("m", "2h", "3h", **RACK).data["selected"] == 1
    return pool


def test_its_hosts_work_until_it_starts_and_come_back_by_themselves():
    pool = planned()
    pool.run("long", {"gpu": 1})
    assert pool.queue("fixed", {"gpu": 1}, preemptible=False).reason["maintenance"] == "m"
    notice = pool.tick("7170s").about("long")
    assert (notice.outcome, notice.data["deadline"]) == ("revoking drained", at("2h"))
    assert pool.probe({"gpu": 1}, duration="30s").kind == "granted"
    assert pool.probe({"gpu": 1}).code == "maintenance"
    assert pool.tick("30s").about("long").outcome == "revoked drained"
    assert pool.probe({"gpu": 1}).code == "unavailable"
    assert pool.until("3h") == ["granted fixed"]


def test_work_that_was_there_first_ends_at_the_start_even_if_it_cannot_be_evicted():
    pool = Pool().with_host({"gpu": 1})
    pool.run("fixed", {"gpu": 1}, preemptible=False)
    pool.maintain("m", "2h", "3h")
    pool.queue("next", {"gpu": 1})
    assert pool.tick("150m").story == ["revoked fixed"]


def test_work_that_takes_nothing_of_a_host_does_not_run_into_it_either():
    assert planned().probe({}, preemptible=False).code == "maintenance"


def test_it_covers_the_hosts_that_it_comes_to_select():
    pool = planned()
    pool.after("150m").report("n2", {"gpu": 1}, **RACK)
    pool.queue("a", {"gpu": 1})
    assert pool.send("host.configure", {"name": "n2", "labels": {"rack": "r3"}}).story == ["granted a"]
    assert pool.send("host.configure", {"name": "n2", "labels": {}}).story == ["revoked a"]


def test_deleting_it_withdraws_its_notice_but_not_a_drain_s():
    pool = planned()
    pool.run("a b", {"gpu": 1})
    pool.drain("n1/gpu1", deadline="5h")
    pool.until("7180s")
    answer = pool.send("maintenance.delete", {"name": "m"})
    assert answer.story == ["reprieved a", "revoking b"] and answer.about("b").data["deadline"] == at("5h")


def test_a_host_stays_closed_from_one_window_into_the_next():
    pool = planned()
    pool.maintain("next", "3h", "4h")
    pool.after("150m").queue("a", {"gpu": 1})
    assert pool.until("239m") == [] and pool.until("4h") == ["granted a"]


def test_guarantees_leave_out_the_hosts_under_it():
    pool = planned(queues={"a": {"guarantee": {"gpu": "50%"}}}).with_host({"gpu": 4})
    pool.until("2h")
    assert pool.queues("guarantee") == {"a": {"gpu": 2}}


def test_no_room_is_held_for_a_request_that_could_not_end_before_it_once_the_room_is_free():
    pool = planned()
    pool.run("busy", {"gpu": 1}, duration="90m")
    pool.queue("wide", {"gpu": 2}, preemptible=False, duration="1h")
    assert pool.after("10m").probe({"gpu": 1}, duration="100m").kind == "granted"
