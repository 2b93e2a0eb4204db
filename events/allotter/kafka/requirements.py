"""The settings that a pool's topics must have, and those that they should."""

from collections.abc import Iterator
from dataclasses import dataclass

from allotter import limits
from allotter.kafka.configs import Described
from allotter.kafka.producing import FRAMING_BYTES, MESSAGE_BYTES
from allotter.settings import Settings

# From the best size to the least that serves: the limits that managed clusters commonly set.
MESSAGE_SIZES = (MESSAGE_BYTES, 8 * 2**20, 4 * 2**20, 2 * 2**20, 2**20, 10**6)
LEAST_MESSAGE_BYTES = limits.LEAST_RECORD_BYTES + FRAMING_BYTES


@dataclass(frozen=True, slots=True)
class Shortfall:
    """`cures` are values for the setting, the best first. `danger` is empty if the pool is safe as it is."""

    topic: Described
    key: str
    cures: tuple[str, ...]
    danger: str = ""

    def __str__(self) -> str:
        return f"{self.topic.name} has {self.key}={self.topic.configs[self.key]}"


def in_sync_replicas(settings: Settings, replicas: int) -> int:
    """Three replicas can spare one, and still keep two copies of each write."""
    return settings.min_insync_replicas or (2 if replicas >= 3 else 1)


def new_configs(settings: Settings, topic: str, replicas: int) -> dict[str, str]:
    configs = {
        "cleanup.policy": "delete",
        "retention.ms": "-1",
        "retention.bytes": "-1",
        "max.message.bytes": str(MESSAGE_BYTES),
        "min.insync.replicas": str(in_sync_replicas(settings, replicas)),
        "unclean.leader.election.enable": "false",
    }
    if topic.endswith(".commands"):
        configs["message.timestamp.type"] = "LogAppendTime"
        if replicas == 1:  # with no other copy, only the disk keeps a command through a power cut
            configs["flush.messages"] = "1"
    if topic.endswith(".archive") and replicas == 1:  # the log is trimmed on its word
        configs["flush.messages"] = "1"
    if topic.endswith((".snapshots", ".index")):
        configs["segment.bytes"] = str(64 * 2**20)  # old records leave the disk a segment at a time
    return configs


def shortfalls(settings: Settings, topic: Described) -> Iterator[Shortfall]:
    """Snapshots are safe to lose, so nothing about their topic is a danger."""
    for key, wanted in new_configs(settings, topic.name, topic.replicas).items():
        found = topic.configs.get(key, wanted)
        cures: tuple[str, ...] = () if found == wanted else (wanted,)
        if key == "max.message.bytes":
            cures = tuple(str(size) for size in MESSAGE_SIZES if size > int(found))
        elif key == "min.insync.replicas" and not settings.min_insync_replicas and int(found) > int(wanted):
            cures = () if int(found) <= topic.replicas else cures
        if cures:
            yield Shortfall(topic, key, cures, "" if topic.name.endswith(".snapshots") else _danger(topic, key, wanted))


def dangers(settings: Settings, topic: Described) -> list[str]:
    found = [f"{each}, {each.danger}" for each in shortfalls(settings, topic) if each.danger]
    if topic.partitions != 1 and not topic.name.endswith(".snapshots"):
        found.append(f"{topic.name} has {topic.partitions} partitions, and a pool's order needs exactly one")
    return found


def _danger(topic: Described, key: str, wanted: str) -> str:
    found = topic.configs[key]
    match key:
        case "cleanup.policy" if "compact" in found:
            return "so Kafka would drop records"
        case "retention.ms" | "retention.bytes" if int(found) >= 0:
            return "so Kafka would delete the log"
        case "message.timestamp.type":
            return "so one sender's wrong clock could end every lease"
        case "unclean.leader.election.enable" if topic.replicas > 1:
            return "so a failover could drop acknowledged records"
        case "min.insync.replicas" if int(found) < min(int(wanted), topic.replicas):
            return f"so a write could be acknowledged with fewer than {wanted} copies"
        case "max.message.bytes" if int(found) < LEAST_MESSAGE_BYTES:
            return f"and decisions need at least {LEAST_MESSAGE_BYTES}"
    return ""
