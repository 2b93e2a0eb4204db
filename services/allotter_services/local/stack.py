"""Kafka, Redis and the services, started in order and kept running."""

import asyncio
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import httpx

from allotter.errors import AllotterError
from allotter.kafka import create_pool, list_pools
from allotter.settings import Settings
from allotter.topics import Topics
from allotter_services.local.cache import CannotInstall
from allotter_services.local.child import Child
from allotter_services.local.folder import StackFolder, open_folder
from allotter_services.local.ports import LOOPBACK
from allotter_services.local.servers import Kafka, Redis

Report = Callable[[str], None]

_SERVICES = ("allocator", "projector", "gateway")
_FIRST_REPORT_SECONDS = 90  # longer than the agent waits for NVML
_SECONDS_BETWEEN_RESTARTS = 5
_SECONDS_AFTER_A_FAILED_ROTATION = 3600
# Settings meant for another installation, such as a password or a public address, must not reach this one.
_NOT_INHERITED = {f"ALLOTTER_{name.upper()}" for name in (*Settings.model_fields, "metrics_host", "gateway_host")}
_OWN_SERVERS = (
    "To use servers that you already have, set ALLOTTER_KAFKA and ALLOTTER_REDIS, then run "
    "`allotter pool create default`, `allotter allocator`, `allotter projector` and `allotter gateway`."
)


class Service(Child):
    def __init__(self, name: str, folder: StackFolder, variables: dict[str, str]) -> None:
        port = folder.port(name)
        self.address = f"http://{LOOPBACK}:{port}"
        self._http = httpx.Client(base_url=self.address, trust_env=False, headers={"Connection": "close"})
        inherited = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED}
        port_flag = "--port" if name == "gateway" else "--metrics-port"
        command = [sys.executable, "-P", "-m", "allotter_services", name, port_flag, str(port)]
        super().__init__(name, command, folder.path / f"{name}.log", inherited | variables)

    def ready(self) -> bool:
        return self.trouble() is None

    def trouble(self) -> str | None:
        try:
            response = self._http.get("/readyz")
        except httpx.TransportError:
            return "it does not answer"
        return None if response.is_success else response.text.strip()


@dataclass(frozen=True)
class Stack:
    """What is running, and how to reach it."""

    folder: StackFolder
    settings: Settings
    parts: Mapping[str, Kafka | Redis | Service]

    def supervise(self, report: Report) -> NoReturn:
        """Starts again whatever dies, and rotates the logs, until interrupted."""
        not_before, rotate_after = dict.fromkeys(self.parts, 0.0), dict.fromkeys(self.parts, 0.0)
        while True:
            for name, part in self.parts.items():
                try:
                    if time.monotonic() >= rotate_after[name]:
                        part.rotate_log()
                except OSError as error:
                    rotate_after[name] = time.monotonic() + _SECONDS_AFTER_A_FAILED_ROTATION
                    report(f"cannot rotate {part.log}: {error.strerror}")
                if not part.running and time.monotonic() >= not_before[name]:
                    status = part.process.returncode
                    part.start()
                    not_before[name] = time.monotonic() + _SECONDS_BETWEEN_RESTARTS
                    report(f"{name} exited with status {status} (see {part.log}); restarted as pid {part.pid}")
            time.sleep(0.2)


@contextmanager
def running_stack(
    path: Path, topics: Topics, report: Report, *, services: bool = True, agent: bool = False
) -> Iterator[Stack]:
    """A ready stack with a pool of these topics in it. Leaving the block stops the services, and then the servers."""
    with open_folder(path) as folder, ExitStack() as started:
        kafka, redis = _servers(folder)
        report(f"Starting Kafka and Redis in {folder.path}")
        _start_together([kafka, redis], started)
        settings = Settings.model_construct(
            kafka=kafka.address, redis=redis.url, pool=topics.pool, topic_prefix=topics.prefix
        )
        asyncio.run(_prepare_pools(settings, report))

        chosen = settings.model_dump(exclude_defaults=True) | {"pool": settings.pool}
        variables = {f"ALLOTTER_{name.upper()}": value for name, value in chosen.items()}
        workers = {name: Service(name, folder, variables) for name in _SERVICES if services}
        if services:
            report("Starting the allocator, projector and gateway (the first start compiles the matcher)")
            _start_together(list(workers.values()), started)
            if agent:
                workers["agent"] = _start_agent(folder, variables, started)
            variables["ALLOTTER_GATEWAY"] = workers["gateway"].address
        folder.write_env(variables)
        yield Stack(folder, settings, {kafka.name: kafka, redis.name: redis, **workers})


def _start_agent(folder: StackFolder, variables: dict[str, str], started: ExitStack) -> Service:
    """It is ready once the pool has accepted its report."""
    agent = Service("agent", folder, variables)
    started.callback(agent.stop)
    agent.start()
    try:
        agent.wait_ready(_FIRST_REPORT_SECONDS)
    except AllotterError:
        if agent.running and (trouble := agent.trouble()):
            raise agent.failure(f"cannot report this machine: {trouble}") from None
        raise
    return agent


async def _prepare_pools(settings: Settings, report: Report) -> None:
    """The folder may hold other pools, made by hand or by an earlier version. One that stays unsafe stops no other."""
    await create_pool(settings, report=report)
    for pool in await list_pools(settings):
        try:
            await create_pool(settings, pool, report)
        except AllotterError as error:
            report(str(error))


def _servers(folder: StackFolder) -> tuple[Kafka, Redis]:
    try:
        kafka = Kafka(folder.path / "kafka", folder.port("kafka"), folder.port("controller"))
        return kafka, Redis(folder.path / "redis", folder.port("redis"))
    except CannotInstall as error:
        raise AllotterError(f"{error}. {_OWN_SERVERS}") from error


def _start_together(children: Sequence[Child], started: ExitStack) -> None:
    for child in children:
        started.callback(child.stop)
        child.start()
    for child in children:
        child.wait_ready()
