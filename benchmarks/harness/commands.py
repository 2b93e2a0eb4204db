"""Commands as a file holds them: a type and its data."""

from typing import Any

from allotter.commands import ConfigurePool, Release, Request, UpdateInventory
from allotter.envelope import encode

Data = dict[str, Any]
Command = tuple[str, Data]

SOURCE = "/benchmark"


def configure(**data: Any) -> Command:
    return ConfigurePool.TYPE, data


def host(name: str, data: Data) -> Command:
    return UpdateInventory.TYPE, data | {"name": name}


def request(name: str, data: Data) -> Command:
    return Request.TYPE, data | {"name": name}


def unique_request(number: int) -> Command:
    """Named `task-NUMBER`. No two numbers ask for the same."""
    resources = {"gpu": (50 + number * 37 % 900) / 1000, "cpu": 1 + number % 8, "memory": 4096 + number}
    return request(f"task-{number}", {"resources": resources})


def release(name: str) -> Command:
    return Release.TYPE, {"name": name}


def is_request(command: Command) -> bool:
    return command[0] == Request.TYPE


def eight_gpu_hosts(count: int) -> list[Command]:
    resources = {"cpu": 192, "memory": "1536Gi", "gpu": 8, "gpu_memory": "80Gi"}
    return [host(f"n{at}", {"resources": resources, "labels": {"rack": f"r{at // 40}"}}) for at in range(count)]


def record_value(command: Command, number: int) -> bytes:
    kind, data = command
    return encode({"specversion": "1.0", "id": f"c-{number}", "source": SOURCE, "type": kind, "data": data})
