"""A Kafka broker and a Redis server on loopback, each with its data in a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from allotter_services.local import programs
from allotter_services.local.child import Child
from allotter_services.local.ports import LOOPBACK, claim_port
from allotter_services.operations.escapes import ascii_json

# What makes a lone broker serve transactions, keep what it acknowledges through a power cut, and notice quickly that
# a client has died.
BROKER_PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": "1000",
    "log.flush.interval.messages": "1",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    "log.cleaner.dedupe.buffer.size": str(8 << 20),
}
CLUSTER_ID = "YWxsb3R0ZXItbG9jYWwtMQ"

# Starts soonest and costs least, but never reaches full speed.
SMALL_JVM = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
FULL_JVM = ("-Xmx1g",)

_LOGGING = (
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSZ",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # says when it has started
)


class Kafka(Child):
    """One node. `properties` go over the defaults, and `format_arguments` to Kafka's storage tool."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        controller_port: int | None = None,
        *,
        properties: Mapping[str, str] | None = None,
        format_arguments: Sequence[str] = (),
        java_options: Sequence[str] = FULL_JVM,
    ) -> None:
        self.port = port or claim_port()
        self.address = f"{LOOPBACK}:{self.port}"
        controller = f"{LOOPBACK}:{controller_port or claim_port()}"
        self._data = folder.absolute() / "data"
        self._configuration = folder / "server.properties"
        self._format_arguments = format_arguments
        self.properties = {
            **BROKER_PROPERTIES,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": str(self._data),
            **(properties or {}),
        }
        super().__init__("Kafka", _java(java_options, "kafka.Kafka", self._configuration), folder / "kafka.log")

    def start(self) -> None:
        self._data.mkdir(parents=True, exist_ok=True)
        self._configuration.write_text("".join(f"{key}={_escaped(value)}\n" for key, value in self.properties.items()))
        if not (self._data / "meta.properties").exists():
            arguments = ("format", "-t", CLUSTER_ID, "-c", str(self._configuration), *self._format_arguments)
            Child("Kafka's storage tool", _java(SMALL_JVM, "kafka.tools.StorageTool", *arguments), self.log).run()
        super().start()

    def ready(self) -> bool:
        return "Kafka Server started" in self.output()


class Redis(Child):
    """One server. `arguments` go after the defaults, and so override them."""

    def __init__(self, folder: Path, port: int | None = None, *, arguments: Sequence[str] = ()) -> None:
        self.port = port or claim_port()
        self.address = f"{LOOPBACK}:{self.port}"
        self.url = f"redis://{self.address}"
        defaults = ("--bind", LOOPBACK, "--port", str(self.port), "--dir", folder, "--maxmemory-policy", "noeviction")
        super().__init__("Redis", (programs.redis_server(), *defaults, *arguments), folder / "redis.log")

    def ready(self) -> bool:
        return "Ready to accept connections" in self.output()


def _java(options: Sequence[str], main_class: str, *arguments: str | Path) -> list[str | Path]:
    return [programs.java(), *options, *_LOGGING, "-cp", programs.kafka_classpath(), main_class, *arguments]


def _escaped(value: str) -> str:
    """A properties file is not UTF-8, but it shares JSON's escapes."""
    return ascii_json(value)[1:-1]
