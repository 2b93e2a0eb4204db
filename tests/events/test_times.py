import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allotter.limits import LONGEST_DURATION_DAYS
from allotter.times import format_time, parse_duration, parse_time, to_seconds

seeded = settings(derandomize=True, deadline=None, database=None)
NEW_YEAR = 1_767_225_600_000


@pytest.mark.parametrize(
    "text", ["2026-01-01T00:00:00Z", "2026-01-01t00:00:00z", "2026-01-01 00:00:00", "2026-01-01T01:00:00.0004+01:00"]
)
def test_every_spelling_of_an_instant_is_the_same_millisecond(text):
    assert parse_time(text) == NEW_YEAR


@pytest.mark.parametrize("text", ["yesterday", "2026-13-01T00:00:00Z", "1969-12-31T23:59:59Z", "9999-01-01T00:00:00Z"])
def test_a_bad_time_is_quoted(text):
    with pytest.raises(ValueError, match=text):
        parse_time(text)


@seeded
@given(st.integers(0, 100 * NEW_YEAR))
def test_a_written_time_reads_back(milliseconds):
    assert format_time(milliseconds).endswith("Z")
    assert parse_time(format_time(milliseconds)) == milliseconds


@pytest.mark.parametrize(
    ("duration", "milliseconds"),
    [("30s", 30_000), ("1h30m", 5_400_000), ("1h 30m", 5_400_000), ("1.5d", 129_600_000), ("250ms", 250), (90, 90_000),
     ("90", 90_000), (0.1, 100), (0, 0), ("0.1ms", 1), ("45min", 2_700_000), ("2 Hours", 7_200_000),
     ("1 hr, 5 mins", 3_900_000), ("1w", 604_800_000), (".5h", 1_800_000), ("1:30:00", 5_400_000),
     ("48:00:00", 172_800_000), ("1-12:00:00", 129_600_000), ("1-12:00", 129_600_000),
     ("1 day, 0:00:01.5", 86_401_500), ("PT1H30M", 5_400_000), ("P1D", 86_400_000)],
)  # fmt: skip
def test_a_duration_is_whole_milliseconds(duration, milliseconds):
    assert parse_duration(duration) == milliseconds


@pytest.mark.parametrize(
    "duration",
    [
        "",
        "soon",
        "-5s",
        -5,
        "5 years",
        "1h30",
        float("inf"),
        "36501d",
        "5s".ljust(300),
        "3M",
        "P1M",
        "PT",
        "1:75:00",
        "1-2",
    ],
)
def test_a_bad_duration_is_refused(duration):
    with pytest.raises(ValueError, match=r"not a duration|longer than"):
        parse_duration(duration)


@seeded
@given(st.integers(0, LONGEST_DURATION_DAYS * 86_400_000))
def test_a_written_duration_reads_back(milliseconds):
    assert parse_duration(to_seconds(milliseconds)) == milliseconds


@pytest.mark.parametrize(("duration", "advice"), [("1:30", "write 1h30m or 1m30s"), ("1,5h", "write 1.5h")])
def test_an_ambiguous_duration_is_refused_with_what_to_write(duration, advice):
    with pytest.raises(ValueError, match=advice):
        parse_duration(duration)
