"""A simulation of one host that shares no code with the product, and the log that its jobs' owners would write."""

import random
from dataclasses import dataclass

from tests.history.logs import command, decided, host, release, request


@dataclass(frozen=True)
class Job:
    number: int
    arrives: int
    runs: int
    gpus: int
    priority: int


@dataclass(frozen=True)
class Run:
    job: Job
    asked: int
    started: int
    ended: int


def random_jobs(seed, with_priorities):
    """Times are seconds, drawn from so wide a range that nothing coincides. Jobs with priorities take one GPU."""
    chance = random.Random(seed)
    return [
        Job(
            number,
            arrives,
            chance.randrange(100_000, 4_000_000),
            1 if with_priorities else chance.choice([1, 1, 2, 4]),
            chance.randrange(3) if with_priorities else 0,
        )
        for number, arrives in enumerate(sorted(chance.sample(range(1, 15_000_000), 40)))
    ]


def simulate(jobs, gpus):
    """Every run. Whatever fits starts, highest priority and oldest first. It may evict the latest of the lowest."""
    coming, waiting, running, runs = list(jobs), [], [], []
    while coming or running:
        now = min([job.arrives for job in coming] + [started + job.runs for job, _, started in running])
        for entry in [entry for entry in running if entry[2] + entry[0].runs == now]:
            running.remove(entry)
            runs.append(Run(*entry, now))
        if coming and coming[0].arrives == now:
            waiting.append((coming.pop(0), now))
        for job, asked in sorted(waiting, key=lambda entry: -entry[0].priority):
            free = gpus - sum(entry[0].gpus for entry in running)
            lower = [entry for entry in running if entry[0].priority < job.priority]
            if free < job.gpus and lower:
                victim = min(reversed(lower), key=lambda entry: entry[0].priority)
                running.remove(victim)
                runs.append(Run(*victim, now))
                waiting.append((victim[0], now))
            elif free < job.gpus:
                continue
            waiting.remove((job, asked))
            running.append((job, asked, now))
    return runs


def log_of(runs, gpus):
    """Jobs take turns at ending by a release, a guarded one, a duration, and a release after renewals of a lease."""
    names, busy_until, timed = {}, {}, []
    for run in sorted(runs, key=lambda run: run.asked):
        job, style = run.job, run.job.number % 4
        if job not in names:  # the first name that is free
            names[job] = next(name for name in map(str, range(99)) if busy_until.get(name, -1) < run.asked)
            busy_until[names[job]] = max(other.ended for other in runs if other.job is job)
        terms = {2: {"duration": job.runs}, 3: {"lease": 500_000}}.get(style, {})
        name, is_again = names[job], run.asked > job.arrives
        timed.append((run.asked, is_again, request(name, run.asked, job.gpus, priority=job.priority, **terms)))
        for time in range(run.started + 400_000, run.ended, 400_000) if style == 3 else ():
            timed.append((time, 0, command("allocation.renew", time, name=name)))
        if style != 2 and run.ended - run.started == job.runs:
            timed.append((run.ended, 0, release(name, run.ended, **({"if_id": None} if style == 1 else {}))))
    log = [command("pool.configure", 0, policy={"grace": 0, "hold_after": "10000d"}), host("n1", gpu=gpus)]
    log += [event for *_, event in sorted(timed, key=lambda entry: entry[:2])]
    return _with_ids(log)


def _with_ids(log):
    """Fills in each `if_id` from a replay."""
    latest = {}
    for reply in (decision for decision in decided(log) if decision["reply"]):
        event = log[int(reply["causeoffset"])]
        if event["type"].endswith(".request") and "allocation_id" in reply["data"]:
            latest[reply["subject"]] = reply["data"]["allocation_id"]
        elif "if_id" in event["data"]:
            event["data"]["if_id"] = latest[event["data"]["name"]]
    return log
