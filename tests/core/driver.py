"""Drives an engine as a producer does, and reads its decisions as a consumer does: through JSON."""

from allotter.envelope import decode_decision, encode, read_record
from allotter.times import format_time, parse_duration, parse_time
from allotter_services.codec import checkpoints, rows
from allotter_services.codec.audit import audit_decision
from allotter_services.codec.engine import Engine
from allotter_services.codec.reading import apply_decision
from allotter_services.core.state.audit import audit
from allotter_services.core.state.ledger import Ledger

START = parse_time("2026-01-01T00:00:00Z")


def at(elapsed):
    """The time this long after the start, as decisions write it."""
    return format_time(START + parse_duration(elapsed))


def through_json(value):
    return decode_decision(encode(value))


def copy_of(ledger):
    return checkpoints.load(map(through_json, checkpoints.dump(ledger)))


class Decided:
    """One decision, with short names for what tests ask of it."""

    def __init__(self, event):
        self.event, self.data, self.name = event, event["data"], event["subject"]
        self.kind = event["type"].removeprefix("allotter.").removeprefix("allocation.").removeprefix("command.")
        self.reason = self.data.get("reason", {})
        self.code = self.reason.get("code")
        self.outcome = f"{self.kind} {self.code}" if self.code else self.kind

    def __repr__(self):
        return f"{self.kind} {self.data}"

    @property
    def hosts(self):
        return [member["host"] for member in self.data["members"]]

    @property
    def claims(self):
        return [claim for member in self.data["members"] for claim in member["claims"]]

    @property
    def providers(self):
        return [claim["provider"] for claim in self.claims]

    @property
    def taken(self):
        """Resources by provider, for a decision with one claim on each."""
        assert len(set(self.providers)) == len(self.providers), self.claims
        return {claim["provider"]: claim["resources"] for claim in self.claims}


class Answer(Decided):
    """A command's reply, and all of its decisions."""

    def __init__(self, events):
        (reply,) = (event for event in events if event["reply"])
        super().__init__(reply)
        self.all = [Decided(event) for event in events]

    @property
    def story(self):
        """What happened to allocations, in order."""
        return [f"{it.kind} {it.name}" for it in self.all if it.event["type"].startswith("allotter.allocation.")]

    def names(self, kind):
        return [it.name for it in self.all if it.kind == kind]

    def about(self, name):
        return [it for it in self.all if it.name == name and not it.kind.startswith("room.")][-1]


class Pool:
    """`ledger` only follows the decisions, and each is audited before it is applied."""

    def __init__(self, **configuration):
        self.engine, self.ledger = Engine("test"), Ledger()
        self.now, self.offset, self.log = START, 0, []
        if configuration:
            assert (answer := self.configure(**configuration)).kind == "pool.configured", answer

    def send(self, kind, data, *, id=None, source="/test"):
        event = {"specversion": "1.0", "id": id or f"c{self.offset}", "source": source, "type": f"allotter.{kind}"}
        return self.send_record(encode(event | {"data": data}))

    def send_record(self, value, headers=()):
        events = self.decide(lambda: read_record(value, headers, self.offset, self.now))
        self.offset += 1
        assert [event["causelast"] for event in events] == [False] * (len(events) - 1) + [True]
        for place, event in enumerate(events):
            assert audit_decision(self.ledger, event) == []
            self.inspect(events[place:])
            apply_decision(self.ledger, event)
        self.log += events
        self.audit()
        answer = Answer(events)
        assert answer.kind != "queued" or answer.about(answer.name).kind == "queued", "its own command granted it"
        return answer

    def decide(self, read_envelope):
        return [through_json(decision) for decision in self.engine.decide(read_envelope())]

    def inspect(self, upcoming):
        """Called with a command's remaining decisions, before the first of them is applied."""

    def audit(self):
        assert audit(self.ledger) == []

    def after(self, elapsed):
        """Move the clock, for the next command."""
        self.now += parse_duration(elapsed)
        return self

    def tick(self, elapsed=0):
        return self.after(elapsed).send("clock.tick", {})

    def configure(self, **data):
        return self.send("pool.configure", data)

    def report(self, name, resources=None, **fields):
        return self.send("inventory.update", {"name": name, "resources": resources or {}, **fields})

    def with_hosts(self, count, resources, **fields):
        """Add that many hosts, named n1, n2 and so on."""
        for _ in range(count):
            answer = self.report(f"n{len(self.ledger.hosts) + 1}", resources, **fields)
            assert answer.kind == "inventory.updated", answer
        return self

    def with_host(self, resources=None, **fields):
        return self.with_hosts(1, resources, **fields)

    def remove(self, name):
        return self.send("inventory.remove", {"name": name})

    def drain(self, name, **fields):
        return self.send("host.drain", {"name": name, **fields})

    def resume(self, name):
        return self.send("host.resume", {"name": name})

    def reserve(self, name, role, resources, host="n1", **fields):
        return self.send(
            "reservation.create", {"name": name, "host": host, "role": role, "resources": resources} | fields
        )

    def unreserve(self, name):
        return self.send("reservation.delete", {"name": name})

    def request(self, name, resources=None, **fields):
        return self.send("allocation.request", {"name": name, "resources": resources, **fields})

    def run(self, names, resources=None, **fields):
        """Request the same under each of these names, all of which must be granted."""
        for name in names.split():
            answer = self.request(name, resources, **fields)
            assert answer.kind == "granted", answer
        return answer

    def queue(self, names, resources=None, **fields):
        """The same, for requests that must wait."""
        for name in names.split():
            answer = self.request(name, resources, **fields)
            assert answer.kind == "queued", answer
        return answer

    def probe(self, resources=None, **fields):
        """The answer to a request that does not wait. If it is granted, it is released again."""
        answer = self.request("probe", resources, wait=False, **fields)
        self.release("probe")
        return answer

    def adopt(self, name, claims, **fields):
        """`claims` has resources by provider. The first provider's host is the member's."""
        written = [{"provider": provider, "resources": resources} for provider, resources in claims.items()]
        member = {"host": next(iter(claims)).partition("/")[0], "claims": written}
        return self.send("allocation.adopt", {"name": name, "members": [member], **fields})

    def release(self, name, **fields):
        return self.send("allocation.release", {"name": name, **fields})

    def renew(self, name, **fields):
        return self.send("allocation.renew", {"name": name, **fields})

    def explain(self, name):
        return self.send("request.explain", {"name": name})

    def dry_run(self, name, resources=None, **fields):
        return self.send("request.dry_run", {"name": name, "resources": resources, **fields})

    def book(self, name, resources, starts, ends, **fields):
        """From and until so long after the start."""
        period = {"starts_at": at(starts), "ends_at": at(ends)}
        return self.send("booking.create", {"name": name, "resources": resources, **period, **fields})

    def maintain(self, name, starts, ends, **where):
        return self.send(
            "maintenance.create", {"name": name, "where": where, "starts_at": at(starts), "ends_at": at(ends)}
        )

    def until(self, elapsed):
        """Tick whenever the pool asks for it, as an allocator does, up to so long after the start."""
        stories, end = [], START + parse_duration(elapsed)
        while (due := self.engine.next_due()) is not None and due <= end:
            self.now = max(self.now, due)
            stories += self.tick().story
        self.now = end
        return stories

    def total(self, resource):
        return rows.pool_row(self.ledger)["resources"][resource]["total"]

    def queues(self, field):
        """One field of every queue, such as its effective guarantee."""
        return {row["name"]: row[field] for row in rows.queue_rows(self.ledger)}
