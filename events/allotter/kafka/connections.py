"""Making, starting and stopping aiokafka clients, with a deadline on every step."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import (
    BrokerResponseError,
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    MessageSizeTooLargeError,
    kafka_errors,
)

from allotter.errors import AllotterError, Unreachable
from allotter.kafka import auto_creation
from allotter.kafka.producing import Producer
from allotter.settings import Settings

CONNECT_SECONDS = 12.0
# Long enough for a cluster to replace a frozen broker.
OUTAGE_SECONDS = 30.0
_STOP_SECONDS = 2.0

Connection: TypeAlias = AIOKafkaConsumer | AIOKafkaProducer | AIOKafkaAdminClient


class InvalidRecord(BrokerResponseError):  # type: ignore[misc]
    """A record without a key, on a topic that a restore has locked. aiokafka does not know this code."""

    errno, message = 87, "INVALID_RECORD"


kafka_errors[InvalidRecord.errno] = InvalidRecord


def new_consumer(settings: Settings, **overrides: Any) -> AIOKafkaConsumer:
    """A consumer of committed records that never moves or commits its position by itself. Not yet started."""
    defaults = {
        "isolation_level": "read_committed",
        "auto_offset_reset": "none",
        "enable_auto_commit": False,
        "fetch_max_wait_ms": 100,  # a seek or a question waits behind the fetch in flight
    }
    return AIOKafkaConsumer(**_options(settings) | defaults | overrides)


def new_producer(settings: Settings, topic: str | None = None, **overrides: Any) -> Producer:
    """An idempotent producer for `topic`, by default the pool's commands. Not yet started."""
    options = _options(settings) | {"enable_idempotence": True} | overrides
    return Producer(topic or settings.topics().commands, **options)


def new_admin(settings: Settings) -> AIOKafkaAdminClient:
    return AIOKafkaAdminClient(**_options(settings))


def client_of(connection: Connection) -> AIOKafkaClient:
    return connection.client if isinstance(connection, AIOKafkaProducer) else connection._client


def unreachable(settings: Settings) -> Unreachable:
    # aiokafka reports a wrong password or certificate just as it does a closed port.
    or_refused = "" if settings.kafka_security_protocol == "PLAINTEXT" else ", or refuses the sign-in or certificate"
    return Unreachable(f"Kafka at {settings.kafka} does not answer{or_refused}")


@asynccontextmanager
async def answered(settings: Settings, seconds: float | None = CONNECT_SECONDS) -> AsyncIterator[None]:
    """Bound the aiokafka calls in this block, and turn their failures into one line that names the address."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except (TimeoutError, KafkaConnectionError, KafkaTimeoutError) as error:
        raise unreachable(settings) from error
    except MessageSizeTooLargeError as error:
        raise AllotterError(f"Kafka at {settings.kafka} refuses a record larger than max.message.bytes") from error
    except InvalidRecord as error:
        raise Unreachable(
            f"Kafka at {settings.kafka} takes no commands while the pool is restored or repaired"
        ) from error
    except KafkaError as error:
        # The bare base class is how aiokafka says that no broker gave it metadata.
        if error.retriable or type(error) is KafkaError:
            raise unreachable(settings) from error
        raise AllotterError(f"Kafka at {settings.kafka} answered {error}") from error


async def start(connection: Connection, settings: Settings, seconds: float = CONNECT_SECONDS) -> None:
    """Start it, or leave nothing of it behind."""
    auto_creation.forbid_in(client_of(connection))
    try:
        async with answered(settings, seconds):
            await connection.start()
    except BaseException as error:
        await stop(connection, seconds=0.1)
        if isinstance(error, ValueError):
            raise AllotterError(f"{settings.kafka!r} is not a list of Kafka servers such as host:9092") from error
        raise


async def stop(connection: Connection, seconds: float = _STOP_SECONDS) -> None:
    """Stop it even in an outage, when its own `stop` would hang. What a producer has not sent by then is dropped."""
    if isinstance(connection, AIOKafkaAdminClient):
        await connection.close()
        return
    stopping = asyncio.create_task(connection.stop())
    try:
        await asyncio.wait([stopping], timeout=seconds)
    finally:
        if not stopping.done() or stopping.cancelled() or stopping.exception():
            await _abandon(connection, stopping)


@asynccontextmanager
async def started(connection: Connection, settings: Settings) -> AsyncIterator[Any]:
    await start(connection, settings)
    try:
        yield connection
    finally:
        await stop(connection)


async def _abandon(connection: AIOKafkaConsumer | AIOKafkaProducer, stopping: "asyncio.Task[None]") -> None:
    """Cancel a client's tasks and close its sockets. These are private names of aiokafka, which is pinned."""
    if isinstance(connection, AIOKafkaProducer):
        client, tasks = connection.client, [connection._sender.sender_task]
    else:
        client, fetcher = connection._client, connection._fetcher
        tasks = [fetcher._fetch_task, *fetcher._pending_tasks] if fetcher else []
        coordination = ("_coordination_task", "_heartbeat_task", "_commit_refresh_task", "_reset_committed_task")
        tasks += [getattr(connection._coordinator, name, None) for name in coordination]
    running = {task for task in (stopping, *tasks) if task}
    # A cancelled task may first wait for requests of its own, which only a second cancellation reaches.
    while running:
        for task in running:
            task.cancel()
        _, running = await asyncio.wait(running, timeout=0.05)
    if isinstance(connection, AIOKafkaProducer):
        _fail_unsent(connection._message_accumulator)
    await client.close()


def _fail_unsent(accumulator: Any) -> None:
    """Wake whoever awaits a send, without the tracebacks that aiokafka's `fail_all` alone leaves on the loop."""
    # A batch that awaits a retry is no longer counted as pending, yet takes itself off that list when it fails.
    accumulator._pending_batches.update(*accumulator._batches.values())
    accumulator.fail_all(KafkaConnectionError("the producer was stopped"))
    for batch in accumulator._pending_batches:
        batch.future.exception()
        batch._drain_waiter.exception()


def _options(settings: Settings) -> dict[str, Any]:
    if settings.kafka_security_protocol.startswith("SASL") and not (
        settings.kafka_username and settings.kafka_password
    ):
        raise AllotterError("signing in to Kafka needs ALLOTTER_KAFKA_USERNAME and ALLOTTER_KAFKA_PASSWORD")
    try:
        return settings.kafka_options()
    except OSError as error:
        files = (settings.kafka_ca_file, settings.kafka_cert_file, settings.kafka_key_file)
        raise AllotterError(f"cannot load {', '.join(str(file) for file in files if file)}: {error}") from None
