"""The demo's cluster and workload: generated, and the same every time but for the dates of its plans."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from allotter.commands import (
    Command,
    ConfigureHost,
    ConfigurePool,
    CreateBooking,
    CreateMaintenance,
    CreateReservation,
    Drain,
    Release,
    Request,
    UpdateInventory,
)
from allotter.commands.fields import Where

GANG = "llm-pretrain"
WAITER = "thesis"
BLOCKER = "coursework"  # fills the queue that WAITER waits in

_SEED = 7
_JOBS = 2000
_LIVE_JOBS = 520
_HOSTS_IN_A_RACK = 8

_WHOLE_H100: dict[str, Any] = {"gpu": 8, "gpu_memory": "80Gi", "cpu": 96, "memory": "768Gi"}

_QUEUES = {
    "research": {"guarantee": {"gpu": "50%"}, "queues": {"vision": {}, "speech": {}}},
    "inference": {"guarantee": {"gpu": "30%"}},
    "students": {"guarantee": {"gpu": 4}, "limit": {"gpu": 8}},
    "default": {},
}


class _Model(NamedTuple):
    name: str
    hosts: int
    resources: dict[str, Any]


_FLEET = (
    _Model("H100", 16, {"cpu": 112, "memory": "1Ti", "gpu": 8, "gpu_memory": "80Gi"}),
    _Model("A100", 24, {"cpu": 96, "memory": "768Gi", "gpu": 8, "gpu_memory": "40Gi"}),
    _Model("L4", 24, {"cpu": 48, "memory": "192Gi", "gpu": 4, "gpu_memory": "24Gi"}),
    _Model("T4", 32, {"cpu": 32, "memory": "128Gi", "gpu": 2, "gpu_memory": "16Gi"}),
    _Model("U250", 8, {"cpu": 32, "memory": "128Gi", "fpga": 2}),
)


class _Job(NamedTuple):
    name: str
    frequency: int
    queue: str
    resources: dict[str, Any]
    hours: tuple[int, int] | None = None  # the range of its duration


_MIX = (
    _Job("serve", 24, "inference", {"gpu": 0.25, "cpu": 2, "memory": "8Gi"}),
    _Job("embed", 12, "inference", {"gpu_memory": "10Gi", "cpu": 4, "memory": "16Gi"}),
    _Job("notebook", 18, "research.vision", {"gpu": 0.5, "cpu": 4, "memory": "24Gi"}, (4, 12)),
    _Job("finetune", 18, "research.speech", {"gpu": 1, "cpu": 8, "memory": "48Gi"}, (3, 24)),
    _Job("train", 9, "research.vision", {"gpu": 4, "gpu_memory": "24Gi", "cpu": 32, "memory": "160Gi"}, (6, 48)),
    _Job("etl", 17, "default", {"cpu": 12, "memory": "48Gi"}, (2, 6)),
    _Job("transcode", 2, "default", {"fpga": 1, "cpu": 4, "memory": "8Gi"}, (2, 6)),
)
_USERS = {
    "inference": ("search-api", "chat-api"),
    "research.vision": ("alice", "bob", "carol"),
    "research.speech": ("dave", "erin"),
    "default": ("airflow",),
}


def sample_commands() -> list[Command]:
    pool = ConfigurePool.model_validate({"queues": _QUEUES})
    return [pool, *_hosts(), *_set_aside(), *_landmarks(), *_churn(random.Random(_SEED)), *_latecomers(), *_plans()]


def _hosts() -> Iterator[Command]:
    for model in _FLEET:
        for number in range(model.hosts):
            labels = {"model": model.name, "rack": f"{model.name.lower()}-r{number // _HOSTS_IN_A_RACK}"}
            yield UpdateInventory(name=f"{model.name.lower()}-{number:02}", resources=model.resources, labels=labels)


def _set_aside() -> Iterator[Command]:
    """Devices that stand idle, and yet are not free."""
    yield Drain(name="a100-23")
    yield ConfigureHost(name="a100-22", taints=["team=security"])
    yield CreateReservation(name="on-call", host="l4-23", role="inference", resources={"gpu": 4})


def _landmarks() -> Iterator[Command]:
    """The requests that the demo points out."""
    gang: dict[str, Any] = {"resources": _WHOLE_H100, "count": 4, "colocate": "rack", "duration": "2d"}
    yield Request(name=GANG, queue="research.speech", user="erin", preemptible=False, **gang)
    student: dict[str, Any] = {"queue": "students", "resources": {"gpu": 2, "cpu": 8}}
    yield Request(name=BLOCKER, user="frank", count=4, preemptible=False, duration="3h", **student)
    yield Request(name=WAITER, user="grace", duration="8h", **student)


def _latecomers() -> Iterator[Command]:
    """Requests that find no room."""
    yield Request(name="distil", queue="research.speech", user="dave", resources=_WHOLE_H100, count=8, duration="12h")
    yield Request(name="big-model", queue="research.vision", user="bob", resources={"gpu": 1, "gpu_memory": "141Gi"})


def _plans() -> Iterator[Command]:
    """A booking and a window of maintenance, some days from now."""
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)

    def period(days: int, hour: int, hours: int) -> dict[str, Any]:
        start = midnight + timedelta(days=days, hours=hour)
        return {"starts_at": start.isoformat(), "ends_at": (start + timedelta(hours=hours)).isoformat()}

    a100s: dict[str, Any] = {"resources": {"gpu": 8}, "count": 2, "where": {"labels": {"model": ["A100"]}}}
    yield CreateBooking(name="paper-deadline", queue="research.vision", user="alice", **a100s, **period(3, 9, 48))
    yield CreateMaintenance(name="t4-firmware", where=Where(labels={"rack": ["t4-r1"]}), **period(6, 6, 6))


def _churn(chance: random.Random) -> Iterator[Command]:
    """Jobs arrive until the cluster is busy. From then on, one leaves for each that arrives."""
    live: list[str] = []
    for number, job in enumerate(chance.choices(_MIX, [job.frequency for job in _MIX], k=_JOBS)):
        if len(live) == _LIVE_JOBS:
            yield Release(name=live.pop(chance.randrange(len(live))))
        live.append(f"{job.name}-{number}")
        user, duration = chance.choice(_USERS[job.queue]), job.hours and f"{chance.randint(*job.hours)}h"
        yield Request(name=live[-1], queue=job.queue, user=user, resources=job.resources, duration=duration)
