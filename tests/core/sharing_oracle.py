"""The rules of a contended pool, written again from docs/sharing.md. It reads decisions, and imports no product code.

It knows cores, and GPUs whole or in shares. Queues divide the GPUs by weight. Amounts are thousandths.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import combinations

CARDS, CORES = 4, 16_000


@dataclass(eq=False)
class Job:
    name: str
    queue: str
    priority: int
    gpu: int
    cpu: int
    count: int
    preemptible: bool
    asked_at: float
    id: str = ""
    taken: Counter = None  # by provider: cores of a host, or a share of a card
    ends_at: float = float("inf")
    lent_by: tuple = ()

    @property
    def charge(self):
        return self.gpu * self.count


@cache
def lineage(path):
    parts = path.split(".")
    return [".".join(parts[: depth + 1]) for depth in range(len(parts))]


def parting(one, other):
    """The two queues that are compared: siblings, where the paths part."""
    return next((a, b) for a, b in zip(lineage(one), lineage(other), strict=False) if a != b)


def subsets(items):
    return (set(chosen) for size in range(len(items) + 1) for chosen in combinations(items, size))


def seconds(time):
    return datetime.fromisoformat(time).timestamp()


def taken_by(members):
    taken = Counter()
    for claim in (claim for member in members for claim in member["claims"]):
        taken[claim["provider"]] += round(1000 * claim["resources"].get("gpu", claim["resources"].get("cpu")))
    return taken


class Oracle:
    def __init__(self, weights, grace):
        self.weights, self.grace, self.now = weights, grace, 0
        self.hosts, self.jobs, self.running, self.waiting = {}, {}, {}, {}  # a host has the jobs that run on it
        self.earmarks, self.victims, self.noticed = {}, {}, set()  # by name: what is kept, and who is to leave it
        self.used, self.charged = Counter(), Counter()  # by provider, and by queue
        self.is_work_left, self.has_yielded, self.checked = False, False, Counter()

    def follow(self, decisions):
        """One command's decisions."""
        started = set()
        for decision in decisions:
            kind, name, data = decision["type"].removeprefix("allotter."), decision["subject"], decision["data"]
            self.now = seconds(decision["time"])
            if "request" in data and kind.startswith("allocation."):
                self._arrive(name, data)
            if kind == "allocation.revoking":
                assert name not in started, f"{name} got a grant and a notice from one command"
            started |= {name} if kind == "allocation.granted" else set()
            self._apply(kind, name, data)
            self.has_yielded = kind == "room.dropped" or (self.has_yielded and kind == "allocation.queued")
        assert self.noticed <= {it for victims in self.victims.values() for it in victims}, "a needless notice"

    def check_those_that_wait(self):
        """None of them could start, counting all that is earmarked for others as taken."""
        for job in [] if self.is_work_left else self.waiting.values():
            if job.preemptible and job.name not in self.victims:
                self.checked["waiting"] += 1
                assert not self._fits(job, set()), f"{job.name} waits beside idle GPUs"
                found = None if self.victims else self._some_victims(job)
                assert not found, f"{job.name} is owed what {[it.name for it in found]} borrowed"

    def _arrive(self, name, data):
        asked, resources = data["request"], data["request"]["resources"]
        gpu, cpu = round(1000 * resources["gpu"]), round(1000 * resources["cpu"])
        terms = asked.get("priority", 0), gpu, cpu, asked.get("count", 1), asked.get("preemptible", True)
        self.jobs[name] = self.waiting[name] = Job(name, data["queue"], *terms, self.now, data["allocation_id"])

    def _apply(self, kind, name, data):
        if kind == "inventory.updated":
            self.hosts.setdefault(name, set())
        elif kind == "inventory.removed":
            assert not self.hosts.pop(name)
        elif kind == "work.deferred":
            self.is_work_left = bool(data["queues"] or data["searches"])
            self.checked["deferred"] += 1
        elif kind == "allocation.revoking":
            self.noticed.add(name)
        elif kind == "allocation.reprieved":
            self.noticed.remove(name)
        elif kind == "room.kept":
            if data["victims"]:
                self._judge(self.jobs[name], {self.jobs[it] for it in data["victims"]})
                self.victims[name] = set(data["victims"])
            self.earmarks[name] = taken_by(data["members"])
        elif kind in ("room.dropped", "allocation.granted", "allocation.released", "allocation.revoked"):
            self.earmarks.pop(name, None), self.victims.pop(name, None)
            if kind == "allocation.granted":
                self._start(self.waiting.pop(name), data)
            elif kind != "room.dropped":
                self._end(self.jobs[name])

    def _start(self, job, data):
        job.taken, job.lent_by, self.running[job.name] = taken_by(data["members"]), data.get("lent_by", ()), job
        job.ends_at = seconds(data["ends_at"]) if "ends_at" in data else job.ends_at
        for member in data["members"]:
            self.hosts[member["host"]].add(job)
        self.used.update(job.taken)
        self.charged.update(dict.fromkeys(lineage(job.queue), job.charge))
        for provider in job.taken:
            assert self.used[provider] <= (1000 if "/" in provider else CORES), f"{provider} is overcommitted"

    def _end(self, job):
        self.waiting.pop(job.name, None), self.running.pop(job.name, None), self.noticed.discard(job.name)
        self.used.subtract(job.taken or {})
        self.charged.subtract(dict.fromkeys(lineage(job.queue), job.charge if job.taken else 0))
        for provider in job.taken or ():
            self.hosts[provider.partition("/")[0]].discard(job)

    def _judge(self, job, victims):
        """Rights are always checked. Thrift is where no other earmark complicates the question."""
        evicted = {it for it in victims if not self._leaves_anyway(it) and job.id not in it.lent_by}
        self.checked["rights"] += 1
        assert self._may_evict(job, evicted, victims), f"{job.name} may not evict {[it.name for it in evicted]}"
        assert self._fits(job, victims, heeds_earmarks=False), "they are evicted in vain"
        has_earmarks = self.earmarks or self.has_yielded
        if has_earmarks or evicted != victims or any(map(self._leaves_anyway, self.running.values())):
            return
        self.checked["thrift"] += 1
        for spared in victims:
            assert not self._would_do(job, victims - {spared}), f"{spared.name} could be spared"
        top, queues = max(it.priority for it in victims), {it.queue for it in victims}
        for on_host in self.hosts.values() if len(queues) == 1 and job.count == 1 else ():
            lower = [it for it in on_host if it.queue in queues and it.priority < top]
            assert not any(self._would_do(job, it) for it in subsets(lower) if it), "a lower priority would have done"

    def _leaves_anyway(self, job):
        is_victim = any(job.name in victims for victims in self.victims.values())
        return is_victim or job.name in self.noticed or job.ends_at <= self.now + self.grace

    def _would_do(self, job, victims):
        return self._may_evict(job, victims, victims) and self._fits(job, victims)

    def _guarantee(self, path):
        above = path.rpartition(".")[0]
        whole = self._guarantee(above) if above else 1000 * CARDS * len(self.hosts)
        siblings = sum(weight for other, weight in self.weights.items() if other.rpartition(".")[0] == above)
        return whole * self.weights[path] // siblings

    def _use(self, path, gone):
        """Once the nominations are met, and these have gone."""
        leaving = self.noticed.union(*self.victims.values(), (it.name for it in gone)) & self.running.keys()
        return self.charged[path] + self._charge_of(self.victims, path) - self._charge_of(leaving, path)

    def _charge_of(self, names, path):
        return sum(job.charge for job in map(self.jobs.get, names) if path in lineage(job.queue))

    def _may_evict(self, job, evicted, gone):
        by_lender = {}
        for victim in evicted:
            if not victim.preemptible or (victim.queue == job.queue and victim.priority >= job.priority):
                return False
            if victim.queue != job.queue:
                by_lender.setdefault(parting(job.queue, victim.queue), []).append(victim.charge)
        for (own, lender), charges in by_lender.items():
            is_owed = self._use(own, gone) + job.charge <= self._guarantee(own)
            if not (is_owed and self._use(lender, evicted) + max(charges) > self._guarantee(lender)):
                return False
        return True

    def _fits(self, job, gone, heeds_earmarks=True):
        kept = self._kept_from(job) if heeds_earmarks else Counter()
        return sum(self._members_on(host, job, gone, kept) for host in self.hosts) >= job.count

    def _kept_from(self, job):
        return sum((taken for name, taken in self.earmarks.items() if name != job.name), Counter())

    def _members_on(self, host, job, gone, kept):
        leaving = self.hosts[host] & gone

        def used(provider):
            return kept[provider] + self.used[provider] - (sum(it.taken[provider] for it in leaving) if leaving else 0)

        cards = [max(0, 1000 - used(f"{host}/gpu{at}")) for at in range(CARDS)]
        by_gpu = sum(free // job.gpu for free in cards) if job.gpu < 1000 else cards.count(1000) // (job.gpu // 1000)
        return max(0, min(by_gpu, (CORES - used(host)) // job.cpu))

    def _some_victims(self, job):
        """Borrowed work whose end would let an owed request start. For a gang it may miss some."""
        owed = [path for path in lineage(job.queue) if self._use(path, ()) + job.charge <= self._guarantee(path)]
        over = {path for path in self.weights if owed and self._use(path, ()) > self._guarantee(path)}
        victims, kept, members = set(), self._kept_from(job), 0
        self.checked["owed"] += bool(owed)
        for host, on_host in self.hosts.items() if over else ():
            others = [(it, *parting(job.queue, it.queue)) for it in on_host - victims if it.queue != job.queue]
            candidates = sorted((it for it, own, lender in others if own in owed and lender in over), key=repr)
            for chosen in subsets(candidates):
                there = self._members_on(host, job, victims | chosen, kept)
                if there and self._may_evict(job, victims | chosen, victims | chosen):
                    victims, members = victims | chosen, members + there
                    break
            if members >= job.count:
                return victims
        return None
