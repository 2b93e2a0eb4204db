import time
from zoneinfo import ZoneInfo

import pytest

from allotter.errors import AllotterError
from allotter.times import parse_time
from allotter_services.cli.spelling import time_text
from allotter_services.cli.typed_times import time_from

NOW = parse_time("2026-02-25T10:00:00+01:00")  # a Wednesday


@pytest.fixture(params=["given", "the machine's"])
def zone(request, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo" if request.param == "given" else "Europe/Paris")
        time.tzset()
        yield ZoneInfo("Europe/Paris") if request.param == "given" else None
    time.tzset()


MEANINGS = {
    "2026-03-02T09:00+01:00": [
        *("2026-03-02 09:00", " 2026-03-02  9:00 ", "2026/3/2 9am", "2026-03-02T09:00:00", "20260302T0900"),
        *("2026-03-02T08:00:00Z", "2026-03-02t08:00z", "2026-03-02 08:00 UTC", "2026-03-02 03:00-05:00"),
        *("2026-03-02 17:00 Asia/Tokyo", "2026-03-02 17:00 +0900", "Mon 2026-03-02 09:00 CET"),
        *(
            "monday 9:00",
            "Mon at 9 a.m.",
            "9:00 monday",
            "next monday 9AM",
            "2 March 9:00",
            "Monday, March 2nd, 2026, 9am",
        ),
    ],
    "2026-03-02T00:00+01:00": ["monday", "2026-03-02", "20260302", "2-Mar-2026", "sunday 24:00", "mar 2 12am"],
    "2026-02-26T09:00+01:00": ["tomorrow 9:00", "Tomorrow at 09:00", "9:00", "26/2 9:00", "2/26/2026 9:00", "in 23h"],
    "2026-02-25T12:00+01:00": ["noon", "today 12pm", "wednesday 12:00", "+2h", "now + 2 hours", "25.2. 12:00"],
    "2026-03-04T00:00+01:00": ["wednesday"],
    "2026-03-03T00:00+01:00": ["03/03"],
    "2026-02-25T10:00+01:00": ["now"],
    "2026-02-18T10:00+01:00": ["7d ago", "-1w"],
    "2026-07-01T21:30:15.250+02:00": ["1 July 9:30:15.25 pm"],
    "2027-01-05T00:00+01:00": ["5 jan"],
    "2026-10-25T02:30+01:00": ["2026-10-25T02:30+01:00", "2026-10-25 02:30 CET"],
    "2026-10-25T02:30+02:00": ["2026-10-25 02:30 CEST"],
}


def test_the_ways_to_type_a_time(zone):
    for meaning, texts in MEANINGS.items():
        assert {text: time_from("--from", text, NOW, zone=zone) for text in texts} == dict.fromkeys(
            texts, parse_time(meaning)
        )


def test_what_comes_round_again_is_looked_for_in_the_past_or_after_a_start(zone):
    def read(text, **where):
        return time_text(time_from("--to", text, NOW, zone=zone, **where), zone)

    assert read("monday", past=True) == "Mon 2026-02-23 00:00 CET"
    assert read("june", past=True) == "Sun 2025-06-01 00:00 CEST"
    assert read("11:00", past=True) == "Tue 2026-02-24 11:00 CET"
    monday = parse_time("2026-03-02T09:00+01:00")
    assert read("friday", after=monday) == "Fri 2026-03-06 00:00 CET"
    assert read("17:00", after=monday) == "Mon 2026-03-02 17:00 CET"
    assert read("9:00", after=monday) == "Tue 2026-03-03 09:00 CET"


def test_a_time_that_is_ambiguous_or_none_names_the_cause(zone):
    causes = {
        "03/04": r"day or the month comes first; write 2026-04-03 \(3 April\) or 2026-03-04 \(4 March\)",
        "3.4.2026 9:00": "day or the month comes first",
        "25/03/26": "which number is the year",
        "2026-10-25 02:30": r"comes twice as daylight saving ends; write 2026-10-25T02:30\+02:00 or .*\+01:00",
        "2026-03-29 02:30": "no 02:30 on 2026-03-29, when daylight saving",
        "next friday": "write 2026-02-27 or 2026-03-06",
        "tuesday 2026-03-02": "is a Monday",
        "2026-02-30": "no such date",
        "25:00": "no such time of day",
        "13pm": "no such time of day",
        "9:00 Mars/Olympus": "not a time zone",
        "9:00 IST": "IST is not the local zone",
        "in a while": "not a duration",
        "1900-01-01": "between the years",
        **dict.fromkeys(["soon", "", "tomorrow 9", "9" * 5000, "9:00 10:00"], "a time such as"),
    }
    for text, cause in causes.items():
        with pytest.raises(AllotterError, match=f"^--from .*{cause}"):
            time_from("--from", text, NOW, zone=zone)
