import pytest

from allotter.client.schedule import Schedule


@pytest.mark.parametrize(("term", "pause"), [(3, 1), (60, 20), (120, 60), (180, 120), (900, 600)])
def test_a_short_lease_is_renewed_three_times_a_term_and_a_long_one_with_a_third_left(term, pause):
    schedule = Schedule(term)
    assert schedule.pause == pytest.approx(pause)
    assert pause - 5 < schedule.due(1001.5 + term) - 1001.5 <= pause + 1e-9


def test_long_leases_that_began_apart_are_renewed_together():
    assert Schedule(180).due(1001) == Schedule(180).due(1004)


def test_the_answer_is_hurried_for_a_short_lease_or_one_about_to_lapse():
    assert Schedule(180).is_unhurried(60)
    assert not Schedule(180).is_unhurried(10) and not Schedule(30).is_unhurried(20)
