"""A booking is a promise."""

from tests.core.driver import Pool, at

TEAMS = {"paper": {}, "lab": {}}


def booked(gpus=2, hosts=1, of=2, **configuration):
    """With a booking from 2h to 4h."""
    pool = Pool(**{"queues": TEAMS} | configuration).with_hosts(hosts, {"gpu": of, "cpu": 8})
    assert pool.book("b", {"gpu": gpus}, "2h", "4h", queue="paper").kind == "booking.created"
    return pool


def test_work_that_cannot_be_evicted_gets_the_room_only_if_it_ends_in_time():
    pool = booked()
    assert pool.probe({"gpu": 1}, queue="lab", preemptible=False, duration="2h").kind == "granted"
    late = pool.probe({"gpu": 1}, queue="lab", preemptible=False, duration="121m")
    assert (late.code, late.reason["booking"]) == ("booked", "b")
    assert pool.probe({"cpu": 8}, queue="lab", preemptible=False).kind == "granted"


def test_such_work_goes_to_the_cards_and_hosts_that_are_not_booked():
    pool = booked(gpus=3, hosts=2, of=4)
    pool.run("a b c d e", {"gpu": 1}, queue="lab", preemptible=False)
    pool.queue("f", {"gpu": 1}, queue="lab", preemptible=False)
    assert pool.until("4h") == ["granted f"]


def test_other_work_gets_notice_one_grace_before_and_its_room_is_not_given_away():
    pool = booked()
    pool.run("filler", {"gpu": 1}, queue="lab")
    pool.run("brief", {"gpu": 1}, queue="lab", duration="2h")
    pool.queue("run", {"gpu": 2}, queue="paper", booking="b")
    assert pool.explain("run").code == "before_booking"
    assert pool.until("7169s") == []
    assert pool.tick("1s").about("filler").data["deadline"] == at("2h")
    pool.release("filler")
    assert pool.queue("next", {"gpu": 1}, queue="lab").code == "booked"
    assert pool.until("2h") == ["revoked brief", "granted run"]
    assert pool.until("4h") == ["revoked run", "granted next"]


def test_a_notice_that_is_decided_late_still_runs_its_grace():
    pool = booked()
    pool.run("filler", {"gpu": 2}, queue="lab")
    pool.queue("run", {"gpu": 2}, queue="paper", booking="b")
    assert pool.tick("3h").story == ["revoking filler"]
    assert pool.tick("30s").story == ["revoked filler", "granted run"]


def test_it_moves_to_idle_room_and_evicts_no_one():
    pool = booked(hosts=2)
    pool.run("filler", {"gpu": 2}, queue="lab", where={"hosts": ["n1"]})
    answer = pool.tick("7170s")
    assert answer.story == [] and answer.names("booking.moved") == ["b"]


def test_idle_booked_room_is_lent_last_and_taken_back():
    pool = booked(hosts=2)
    pool.until("2h")
    assert pool.run("first", {"gpu": 2}, queue="lab").hosts == ["n2"]
    pool.run("guest", {"gpu": 2}, queue="lab", priority=9)
    assert pool.request("run", {"gpu": 1}, queue="paper", booking="b").story == ["queued run", "revoking guest"]
    assert pool.tick("30s").story == ["revoked guest", "granted run"]


def test_booked_work_takes_any_idle_card_of_its_hosts_but_no_more_than_was_booked():
    pool = booked(of=4)
    pool.until("2h")
    pool.run("guest", {"gpu": 2}, queue="lab")
    assert pool.run("run", {"gpu": 2, "cpu": 4}, queue="paper", booking="b").data["ends_at"] == at("4h")
    pool.release("guest")
    assert pool.queue("more", {"gpu": 1}, queue="paper", booking="b").code == "booking_full"


def test_booked_work_is_evicted_only_within_its_booking():
    pool = booked(queues={"paper": {}, "lab": {"guarantee": {"gpu": 2}}})
    pool.until("2h")
    pool.run("run", {"gpu": 2}, queue="paper", booking="b")
    assert pool.request("owed", {"gpu": 1}, queue="lab").story == ["queued owed"]
    assert pool.request("own", {"gpu": 1}, queue="paper", priority=9).story == ["queued own"]
    assert pool.request("urgent", {"gpu": 1}, queue="paper", booking="b", priority=1).names("revoking") == ["run"]


def test_its_own_requests_go_before_older_ones():
    pool = booked()
    pool.until("2h")
    pool.run("run", {"gpu": 2}, queue="paper", booking="b")
    pool.queue("older", {"gpu": 2}, queue="lab", priority=9)
    pool.queue("next", {"gpu": 2}, queue="paper", booking="b")
    assert pool.after("10m").release("run").story == ["released run", "granted next"]


def test_one_that_cannot_be_kept_is_told_the_earliest_start():
    pool = booked()
    pool.maintain("m", "4h", "5h")
    pool.run("fixed", {"gpu": 1}, queue="lab", preemptible=False, duration="1h")
    assert pool.book("c", {"gpu": 2}, "30m", "90m", queue="lab").reason["earliest"] == at("1h")
    assert pool.book("c", {"gpu": 2}, "30m", "150m", queue="lab").reason["earliest"] == at("5h")
    hopeless = pool.book("c", {"gpu": 3}, "8h", "9h", queue="lab")
    assert hopeless.outcome == "rejected cannot_book" and "earliest" not in hopeless.reason


def test_bookings_and_fixed_work_share_their_queue_s_limit():
    pool = booked(hosts=4, queues={"paper": {"limit": {"gpu": 3}}, "lab": {}})
    refused = pool.book("c", {"gpu": 2}, "3h", "5h", queue="paper").reason
    assert (refused["queue"], refused["left"], refused["earliest"]) == ("paper", 1, at("4h"))
    assert pool.probe({"gpu": 2}, queue="paper", preemptible=False).code == "queue_limit"
    pool.run("filler", {"gpu": 2}, queue="paper", where={"hosts": ["n4"]})
    pool.queue("run", {"gpu": 2}, queue="paper", booking="b")
    assert pool.until("3h") == ["revoking filler", "revoked filler", "granted run"]


def test_where_no_one_is_evicted_all_work_has_to_end_in_time():
    pool = booked(policy={"preempt": False})
    assert pool.probe({"gpu": 1}, queue="lab").code == "booked"


def test_one_that_loses_a_host_moves_or_says_what_it_lacks():
    pool = Pool().with_hosts(3, {"gpu": 2})
    pool.book("b", {"gpu": 2}, "2h", "4h", count=2)
    assert pool.remove("n1").about("b").hosts == ["n2", "n3"]
    short = pool.drain("n2").about("b")
    assert (short.kind, short.hosts, short.reason["left"]) == ("booking.short", ["n3"], 1)
    assert pool.report("n4", {"gpu": 2}).about("b").kind == "booking.moved"
    assert pool.maintain("m", "3h", "5h", hosts=["n4"]).about("b").kind == "booking.short"
    assert pool.send("maintenance.delete", {"name": "m"}).about("b").hosts == ["n3", "n4"]


def test_adopted_work_that_cannot_be_evicted_moves_it():
    pool = booked(hosts=2)
    assert pool.adopt("old", {"n1/gpu0": {"gpu": 1}}, queue="lab", preemptible=False).about("b").hosts == ["n2"]


def test_deleting_it_reprieves_work_and_denies_its_requests():
    pool = booked()
    pool.run("filler", {"gpu": 2}, queue="lab")
    pool.queue("run", {"gpu": 2}, queue="paper", booking="b")
    pool.until("7180s")
    assert pool.send("booking.delete", {"name": "b", "if_queue": "lab"}).kind == "rejected"
    assert pool.send("booking.delete", {"name": "b"}).story == ["denied run", "reprieved filler"]


def test_nothing_that_it_needs_can_be_taken_away():
    pool = booked()
    assert pool.configure(queues={"paper": None, "lab": {}}).outcome == "rejected in_use"
    assert pool.request("a", {"gpu": 1}, queue="lab", booking="b").outcome == "rejected invalid"
    assert pool.request("a", {"gpu": 1}, queue="paper", booking="c").outcome == "rejected unknown_name"
    pool.until("2h")
    pool.run("run", {"gpu": 1}, queue="paper", booking="b")
    assert pool.send("booking.delete", {"name": "b"}).outcome == "rejected in_use"


def test_one_that_starts_now_gives_full_notice_and_one_that_is_over_is_rejected():
    pool = Pool().with_host({"gpu": 1})
    pool.run("filler", {"gpu": 1})
    assert pool.after("1h").book("over", {"gpu": 1}, "0s", "1h").outcome == "rejected invalid"
    assert pool.book("b", {"gpu": 1}, "0s", "2h").about("filler").data["deadline"] == at("3630s")


def test_a_new_booking_withdraws_an_eviction_that_it_would_make_vain():
    pool = Pool().with_host({"gpu": 1})
    pool.run("low", {"gpu": 1})
    pool.queue("high", {"gpu": 1}, priority=1, preemptible=False)
    assert pool.book("b", {"gpu": 1}, "5h", "6h").story == ["reprieved low"]


def test_it_evicts_the_lowest_priority_and_spares_that_if_other_room_comes_free():
    pool = booked(gpus=1)
    pool.run("high", {"gpu": 1}, queue="lab", priority=9)
    pool.run("low", {"gpu": 1}, queue="lab")
    assert pool.until("7180s") == ["revoking low"]
    assert pool.release("high").story == ["released high", "reprieved low"]


def test_it_says_when_a_lower_limit_leaves_it_short():
    pool = booked()
    assert pool.send("queue.configure", {"name": "paper", "limit": {"gpu": 1}}).about("b").kind == "booking.short"
    assert pool.send("queue.configure", {"name": "paper", "limit": {"gpu": 2}}).about("b").kind == "booking.moved"


def test_a_budget_counts_booked_work_only_up_to_the_booking_s_end():
    pool = booked(queues={"paper": {"max_duration": "2d", "budget": {"hours": {"gpu": 4}}}})
    pool.queue("run", {"gpu": 2}, queue="paper", booking="b")
    assert pool.until("2h") == ["granted run"]


def test_users_of_a_fair_queue_take_turns_in_it():
    pool = booked(queues={"paper": {"order": "fair"}})
    for user in "ab":
        pool.queue(f"{user}1 {user}2", {"gpu": 1}, queue="paper", booking="b", user=user)
    assert pool.until("2h") == ["granted a1", "granted b1"]
