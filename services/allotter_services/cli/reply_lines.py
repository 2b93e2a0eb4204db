"""A command's reply, for people to read."""

from collections.abc import Iterator, Mapping
from typing import Any

from allotter import Refusal
from allotter.decisions import EXPLAINED, PREVIEWED, Decision
from allotter.times import parse_time
from allotter_services.cli.decision_lines import member_text, times_to_come
from allotter_services.cli.spelling import coming_text, span_text, time_text

Data = Mapping[str, Any]


def reply_lines(reply: Decision) -> list[str]:
    data = reply["data"]
    if "starts_at" in data:
        times = _period(data)
    elif reply["type"] == EXPLAINED and data["state"] != "waiting":
        times = _holder_and_end(data)
    else:
        times = [*times_to_come(reply), *_expectation(data)]
    return [f"{reply['subject']}: {_headline(reply)}", *(f"  {line}" for line in (*_particulars(data), *times))]


def refusal_text(reply: Decision) -> str:
    earliest = reply["data"]["reason"].get("earliest")
    text = str(Refusal(reply))
    return text.replace(earliest, time_text(parse_time(earliest))) if earliest else text


def _headline(reply: Decision) -> str:
    data = reply["data"]
    if reply["type"] == PREVIEWED:
        return f"would be {data['outcome']}"
    outcome = _state(data) if reply["type"] == EXPLAINED else reply["type"].split(".")[-1]
    if "allocation_id" not in data:
        return f"{outcome} (queue {data['queue']})" if "queue" in data else outcome
    place = f"number {data['place']} of {data['waiting']} in " if "place" in data else ""
    return f"{outcome} (allocation {data['allocation_id']}, {place}queue {data['queue']})"


def _state(data: Data) -> str:
    """`since` is when it was granted, even once it is under notice."""
    if data["state"] == "revoking":
        return f"granted since {data['since']}, and under notice"
    return f"{data['state']} since {data['since']}"


def _particulars(data: Data) -> Iterator[str]:
    if reason := data.get("reason"):
        yield f"{reason['message']} ({reason['code']})"
    if "alternative" in data:
        yield f"alternative {data.get('alternative_name', data['alternative'])}"
    yield from map(member_text, data.get("members", ()))
    for field, words in (("victims", "evicts"), ("holds", "room is kept for it on")):
        if data.get(field):
            yield f"{words} {', '.join(data[field])}"


def _expectation(data: Data) -> list[str]:
    return [f"expected to start {coming_text(parse_time(data['expected_start']))}"] if "expected_start" in data else []


def _holder_and_end(data: Data) -> list[str]:
    holder = ", ".join(f"{field} {data[field]}" for field in ("user", "owner") if field in data)
    ends = [parse_time(data[field]) for field in ("deadline", "ends_at") if field in data]
    lines = [holder] if holder else []
    if ends:
        lines.append(f"ends {coming_text(min(ends))}")
    if "lease_until" in data and "deadline" not in data:
        lines.append(f"leased until {coming_text(parse_time(data['lease_until']))}")
    return lines if ends or "lease_until" in data else [*lines, "runs until it is released"]


def _period(data: Data) -> list[str]:
    start, end = parse_time(data["starts_at"]), parse_time(data["ends_at"])
    hosts = [f"hosts selected now: {data['selected']}"] if "selected" in data else []
    return [*hosts, f"from {coming_text(start)} to {time_text(end)}, for {span_text((end - start) / 1000)}"]
