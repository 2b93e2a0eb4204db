"""Usage summed the slow way, from the decisions' JSON and with no product code. It takes a claim to be its charge."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest

HOUR = 3_600_000
GRACE = 600_000
EVICTIONS = ("preempted", "drained", "provider_lost")


def milliseconds(text):
    return (datetime.fromisoformat(text) - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1)


def held_until(job, time):
    return min(time, milliseconds(job["ends_at"])) if "ends_at" in job else time


class Oracle:
    def __init__(self, question):
        self.question = question
        self.sums = defaultdict(Counter)
        self.providers, self.operators = {}, defaultdict(dict)
        self.running, self.waiting, self.notices = {}, {}, {}

    def sum(self, decisions, now=None):
        before = 0
        for decision in decisions:
            time = milliseconds(decision["time"])
            self.let_pass(before, time)
            self.take(decision["type"].removeprefix("allotter."), decision["data"], before := time)
        self.let_pass(before, now or before)
        return {
            key: {name: pytest.approx(float(it), rel=1e-12) for name, it in sums.items()}
            for key, sums in self.sums.items()
        }

    def let_pass(self, start, end):
        """In pieces that end on the hour, so that none crosses a day."""
        start, end = max(start, self.question.start or 0), min(end, self.question.end or end)
        while start < end and (self.running or self.waiting):
            until = min(end, start - start % HOUR + HOUR) if self.question.period else end
            for job, _ in self.running.values():
                self.add_claims(job, "hours", start, max(0, held_until(job, until) - start))
            for job, _ in self.waiting.values():
                self.add(job, None, start, "waiting_hours", Fraction(until - start, HOUR))
            start = until

    def take(self, kind, data, time):
        name = data.get("name")
        if kind == "inventory.updated" and "report" in data:
            self.providers[name] = {it["path"]: it.get("labels", {}) for it in data["report"]["providers"]}
        elif kind == "host.configured":
            self.operators[name] = data["labels"]
        elif kind == "allocation.queued":
            self.waiting[name] = data, time
        elif kind == "allocation.granted":
            _, since = self.waiting.pop(name, (None, time))
            self.running[name], self.notices[name] = (data, time), []
            self.add(data, self.first_place(data), time, "started", 1)
            self.add(data, self.first_place(data), time, "waited", Fraction(time - since, 1000))
        elif kind in ("allocation.revoking", "allocation.reprieved", "notices.changed"):
            self.notices[name] = data.get("notices", [])
        elif kind in ("allocation.released", "allocation.revoked", "allocation.denied"):
            self.waiting.pop(name, None)
            job, began = self.running.pop(name, (None, None))
            if job and self.is_evicted(data, time):
                self.add(job, self.first_place(job), time, "evicted", 1)
                self.add_claims(job, "lost_hours", time, held_until(job, time) - began)

    def is_evicted(self, data, time):
        if "reason" in data:
            return data["reason"]["code"] in EVICTIONS
        return any(milliseconds(notice["deadline"]) - time <= GRACE for notice in self.notices[data["name"]])

    def first_place(self, job):
        paths = [claim["provider"] for member in job["members"] for claim in member["claims"]]
        return next((path for path in paths if "model" in self.labels_of(path)), paths[0])

    def labels_of(self, provider):
        host, _, path = provider.partition("/")
        return self.providers[host][""] | self.operators[host] | (self.providers[host][path] if path else {})

    def add_claims(self, job, measure, time, length):
        for claim in (claim for member in job["members"] for claim in member["claims"]):
            for kind, amount in claim["resources"].items():
                self.add(job, claim["provider"], time, f"{measure} {kind}", Fraction(amount) * length / HOUR)

    def add(self, job, provider, time, figure, amount):
        question = self.question
        local = datetime.fromtimestamp(time // 1000, question.zone or UTC)
        values = {"queue": job["queue"], "user": job.get("user"), "day": f"{local:%F}", "month": f"{local:%Y-%m}"}
        values["hour"] = local.replace(minute=0).isoformat(timespec="minutes")
        if provider:
            labels = self.labels_of(provider)
            values |= {"host": provider.split("/")[0], "model": labels.get("model"), "label:rack": labels.get("rack")}
        is_chosen = (not question.users or job.get("user") in question.users) and (
            not question.queues or job["queue"].split(".")[0] in question.queues
        )
        is_in_period = (question.start or 0) <= time < (question.end or time + 1)
        if amount and is_chosen and is_in_period and values.keys() >= set(question.by):
            self.sums[tuple(values[field] for field in question.by)][figure] += amount


def figures_of(answer):
    """An answer's rows in the oracle's form."""
    found = {}
    for row in answer["rows"]:
        figures = {f"{measure} {kind}": it for measure in ("hours", "lost_hours") for kind, it in row[measure].items()}
        figures |= {name: row.get(name) for name in ("started", "evicted", "waiting_hours")}
        figures["waited"] = row["started"] * (row["mean_wait_seconds"] or 0)
        found[tuple(row[field] for field in answer["by"])] = {name: it for name, it in figures.items() if it}
    assert len(found) == len(answer["rows"])
    return found
