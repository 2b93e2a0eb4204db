"""Random commands of every type, chosen with an eye on the pool's state so that most of them bite."""

from copy import deepcopy

from allotter.times import format_time
from allotter_services.codec.rows import host_row
from tests.core.samples import FUNCTIONS, HOSTS, ROLES, TYPES, Samples

LEAVES = ["default", "lab.a", "lab.b", "prod"]
JUNK = [None, -1, 0, 1.5, 2**63, 1e30, "", "x", "500m", "a/b", "[9-1]", True, [], {}, [{}], {"x": 1}, "é\0"]


class Story(Samples):
    """Each story has its own mix: some keep to a few plain shapes, so that queues and preemption are at work."""

    def __init__(self, seed, hosts=HOSTS, plainness=None, releases=None):
        super().__init__(seed)
        self._hosts = hosts
        self._plainness, self._timedness = plainness or self.one(0, 0.5, 1, 1), self.one(0, 0.3, 0.9)
        self._favourites = [self.needs() for _ in range(4)]
        self._reports, self._names = {}, 0
        churn = self.one(0.1, 1)
        self._weights = {
            self._request: 40, self._release: releases or self.one(4, 14), self._renew: 3, self._tick: 6,
            self._adopt: 2,
            self._question: 2, self._report: 5 * churn, self._remove: churn, self._label: churn, self._drain: 2 * churn,
            self._resume: 3 * churn, self._reserve: 2 * churn, self._unreserve: churn, self._configure: 2 * churn,
        }  # fmt: skip

    def opening(self):
        configuration = {"queues": self._queues(), "profiles": {"p": self._profile()}, "policy": self._policy()}
        yield "pool.configure", configuration | {"resource_types": TYPES, "functions": FUNCTIONS}
        for name in self._hosts + self.one([], ["shared"]):
            yield "inventory.update", self._new_report(name)

    def next_command(self, ledger):
        (make,) = self.choices(list(self._weights), list(self._weights.values()))
        kind, data = make(ledger)
        return kind, self._spoilt(deepcopy(data)) if self.chance(0.05) else data

    def pause(self):
        return self.one(0, 0, 0, 0, 0, 0, 0, 1, 5, 10, 30, 100)

    def _spoilt(self, value):
        if not (value and isinstance(value, dict | list)) or self.chance(0.1):
            return self.choice(JUNK)
        key = self.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = self._spoilt(value[key])
        return value

    def _new_name(self):
        self._names += 1
        return f"job{self._names}" if self.chance(0.95) else f"job{self.randint(1, self._names)}"

    def _known_name(self, ledger):
        return self.choice([*ledger.allocations, *ledger.allocations, *ledger.waiting, "nobody"])

    def _terms(self):
        terms = {"queue": self.choice(LEAVES), "priority": self.one(0, 0, 1, 2)}
        terms |= self.some(self._timedness, duration=self.one(20, 100, 400))
        terms |= self.some(0.25, role=self.choice(ROLES), user=self.one("u1", "u2"))
        return terms | self.some(0.12, lease=self.one(30, 200), preemptible=False, metadata={"n": 2**70})

    def _request(self, _):
        plain = {"resources": self.one({"cpu": 2}, {"cpu": 3}, {"cpu": 4}, {"gpu": 1}, {"gpu": 0.5, "cpu": 1})}
        needs = plain if self.chance(self._plainness) else self.one(*self._favourites, self.needs())
        request = {"name": self._new_name(), **needs, **self._terms(), **(self.gang() if self.chance(0.2) else {})}
        request |= self.some(0.06, alternatives=[self.needs(), plain | {"name": "plain"}], wait=False)
        return "allocation.request", request | self.some(0.12, profile="p", max_wait=self.one(10, 60, 300))

    def _question(self, ledger):
        explain = "request.explain", {"name": self._known_name(ledger)}
        return self.one(explain, ("request.dry_run", self._request(ledger)[1]))

    def _release(self, ledger):
        if self.chance(0.1):
            return "allocation.release", {"names": [self._known_name(ledger) for _ in range(3)]}
        return "allocation.release", {"name": self._known_name(ledger)} | self.some(0.05, if_id="7")

    def _renew(self, ledger):
        leased = [it.name for it in ledger.allocations.values() if it.grant.lease_until]
        return "allocation.renew", {"name": self.choice(leased) if leased else self._known_name(ledger)}

    def _tick(self, _):
        return "clock.tick", {}

    def _provider(self, ledger):
        if not ledger.hosts:
            return {"name": "n1", "resources": {}}
        return self.choice(host_row(ledger, self.choice(list(ledger.hosts.values())))["providers"])

    def _adopt(self, ledger):
        provider = self._provider(ledger)
        resources = {name: self.one(1, 1, 0.5) for name in list(provider["resources"])[:2]}
        claim = {"provider": provider["name"], "resources": resources} | self.some(0.1, function="gzip")
        host = provider["name"].partition("/")[0].replace("shared", "n1")
        members = [{"host": host, "claims": [claim]}] * self.one(1, 1, 2)
        return "allocation.adopt", {"name": self._new_name(), "members": members, **self._terms()}

    def _new_report(self, name):
        report = self.shared(name) if name == "shared" else self.host(name)
        if name != "shared" and self.chance(0.15):
            reservation = {"role": "ads", "resources": self.one({"gpu": 1}, {"gpu": 0.5}, {"ports": 2})}
            report["reservations"] = [reservation]
            report |= {"children": [], "resources": report["resources"] | {"ports": "[1-6]", "gpu": self._gpus()}}
        self._reports[name] = report | self.some(0.15, ttl=self.one(100, 400))
        return self._reports[name]

    def _gpus(self):
        return self.one(2, {"total": 2, "ratio": 2}, {"total": 3, "reserved": 0.5, "step": 0.25})

    def _report(self, _):
        name = self.choice([*self._hosts, "n4", "shared"])
        report = self._reports[name] if name in self._reports and self.chance(0.6) else self._new_report(name)
        return "inventory.update", report | self.some(0.3, generation=self.randint(0, 3)) | self.some(
            0.05, healthy=False
        )

    def _remove(self, _):
        return "inventory.remove", {"name": self.choice([*self._hosts, "n4", "shared"])}

    def _label(self, _):
        tags = self.some(0.6, labels={"rack": self.one("r1", "r2")}, traits=self.one([], ["fast"]))
        return "host.configure", {"name": self.choice(self._hosts), **tags}

    def _drain(self, ledger):
        return "host.drain", {"name": self._provider(ledger)["name"]} | self.some(0.6, deadline=self.one(0, 20, 200))

    def _resume(self, ledger):
        drained = [path for host in ledger.hosts.values() for path in host_row(ledger, host)["draining"]]
        return "host.resume", {"name": self.choice(drained or self._hosts)}

    def _reserve(self, _):
        resources = self.one({"cpu": 1}, {"cpu": 2}, {"gpu": 1}, {"gpu": 0.5}, {"ports": 2}, {"fpga_region": 1})
        host, resources = self.one(*[(name, resources) for name in self._hosts], ("shared", {"licence": 1}))
        roles = self.one({"role": "ads"}, {"role": "ops"}, {"role": "ads/web", "from_role": "ads"})
        return "reservation.create", {"name": f"res{self.randint(1, 4)}", "host": host, "resources": resources, **roles}

    def _unreserve(self, ledger):
        return "reservation.delete", {"name": self.choice([*ledger.reservations, "res1"])}

    def _configure(self, _):
        types = self.one({"npu": {"device": "npu"}}, {"npu": None}, {"licence": {"unit": "k"}}, {"serial": None})
        functions = {"gzip": self.one(None, {}, FUNCTIONS["gzip"])}
        parts = self.some(0.3, queues=self._queues(), policy=self._policy(), profiles={"p": self._profile()})
        if self.chance(0.2):
            return "queue.configure", {"name": self.choice(LEAVES), **self._queue()}
        parts |= self.some(0.1, queues={"prod": {}})
        return "pool.configure", parts | self.some(0.2, resource_types=types, functions=functions)

    def _profile(self):
        return {"resources": {"cpu": 1}} | self.some(0.7, max_concurrent=self.one(1, 2)) | self.some(0.2, duration=50)

    def _policy(self):
        placement = self.one("least-stranded", "best-fit", "spread")
        return {
            "placement": placement,
            "grace": self.one(0, 30, 30),
            "hold_after": self.one(0, 30, 60, 300),
        } | self.some(0.3, hold_limit=60, preempt=self.chance(0.8))

    def _queues(self):
        lab = self._queue() | {"queues": {"a": self._queue(), "b": self._queue()}}
        lab["guarantee"] = {name: self.one("50%", "2w") for name in lab["guarantee"]}
        return {"default": self._queue(), "lab": lab, "prod": self._queue()}

    def _queue(self):
        guarantee = self.some(0.55, cpu=self.one(2, 4, 8, "25%", "1w"), gpu=self.one(0, 1, 2, "25%", "1w"))
        limit = self.some(0.15, cpu=self.one(4, 8, "50%"), gpu=self.one(0, 1, 2.5, "50%"), fpga=0.5)
        others = self.some(0.06, user_limit={"cpu": 3, "gpu": 1}, max_priority=1, where={"labels": {"rack": ["r1"]}})
        return {"guarantee": guarantee, "limit": limit} | others | self.some(0.02, stopped=True)


class CalendarStory(Story):
    """With bookings, maintenance, budgets, fair orders, taints and gangs of unlike members too."""

    def __init__(self, seed, **options):
        super().__init__(seed, **options)
        self._weights |= {self._book: 7, self._cancel: 1.5, self._maintain: 1.5, self._use_booking: 12}

    def pause(self):
        return super().pause() if self.chance(0.995) else 86_400

    def _period(self, ledger):
        starts_at = ledger.time + 1000 * self.one(0, 20, 60, 150, 300)
        return {"starts_at": format_time(starts_at), "ends_at": format_time(starts_at + 1000 * self.one(20, 100, 400))}

    def _book(self, ledger):
        request = self._request(ledger)[1]
        fields = ("resources", "groups", "where", "queue", "role", "count", "colocate", "max_per_host", "tolerates")
        booking = {field: request[field] for field in fields if field in request}
        return "booking.create", booking | {"name": f"b{self.randint(1, 9)}"} | self._period(ledger)

    def _use_booking(self, ledger):
        kind, request = self._request(ledger)
        if not ledger.bookings:
            return kind, request
        terms = self.choice(list(ledger.bookings.values())).terms
        if self.chance(0.7):
            request = {"name": request["name"], **self._terms(), **terms.request.written}
        return kind, request | {"booking": terms.name, "queue": terms.queue}

    def _maintain(self, ledger):
        where = self.one({"hosts": [self.choice(self._hosts)]}, {"labels": {"rack": {"not_in": ["r1"]}}})
        return "maintenance.create", {"name": f"m{self.randint(1, 3)}", "where": where} | self._period(ledger)

    def _cancel(self, ledger):
        names = [("booking.delete", name) for name in ledger.bookings]
        kind, name = self.choice(names + [("maintenance.delete", name) for name in (*ledger.windows, "m1")])
        return kind, {"name": name}

    def _request(self, ledger):
        kind, request = super()._request(ledger)
        if self.chance(0.1) and "count" not in request and "alternatives" not in request:
            request["components"] = [{"resources": {"cpu": 1}}, {"count": self.one(1, 2)}]
        return kind, request | self.some(0.2, preemptible=False) | self.some(0.5, tolerates=["s*"])

    def _label(self, ledger):
        kind, tags = super()._label(ledger)
        return kind, tags | self.some(0.5, taints=self.one([], ["spot"]))

    def _policy(self):
        return super()._policy() | self.some(0.3, order="fair", half_life=600)

    def _queue(self):
        budget = {"hours": {"cpu": self.one(0.1, 1), "gpu": 0.2}, "per": self.one("day", "week")}
        return super()._queue() | self.some(0.4, order="fair") | self.some(0.15, budget=budget, max_duration=200)
