"""How much of a backup a pool already holds, so that an interrupted restore goes on and a pool in use is refused."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from aiokafka import ConsumerRecord

from allotter import kafka
from allotter.errors import AllotterError, NoSuchPool
from allotter.settings import Settings
from allotter_services.archive.backup_file import Backup
from allotter_services.recovery.stamps import RESTORED


class NotEmpty(AllotterError):
    def __init__(self, settings: Settings, why: str = "is not empty") -> None:
        super().__init__(
            f"the pool {settings.pool} {why}; restore into another with --pool NAME, "
            f"or first run `allotter pool delete {settings.pool}`"
        )


@dataclass(frozen=True, slots=True)
class Present:
    decisions: int = 0
    commands: int = 0


async def find_present(settings: Settings, backup: Backup) -> Present:
    """Raises if the pool holds anything else."""
    commands = await commands_present(settings, backup)  # first, since these tell at once that a pool is in use
    expected = chain.from_iterable(backup.decisions(settings.pool))
    decisions = await _count(settings, settings.topics().decisions, lambda record: record.value == next(expected, ()))
    return Present(decisions, commands)


async def commands_present(settings: Settings, backup: Backup) -> int:
    """Others may follow the last, since an unlock that is cut short lets senders in."""
    expected = ((it.offset, it.time, it.value) for it in chain.from_iterable(backup.commands()))

    def is_next(record: ConsumerRecord) -> bool:
        is_restored = (record.key or b"").startswith(RESTORED)
        return is_restored and (record.offset, record.timestamp, record.value) == next(expected, None)

    return await _count(settings, settings.topics().commands, is_next, backup.about.commands)


async def _count(settings: Settings, topic: str, is_next: Callable[[ConsumerRecord], bool], enough: int = 0) -> int:
    count = 0
    with suppress(NoSuchPool):
        async with kafka.open_reader(settings, topic, fetch_max_wait_ms=10) as reader:
            if await reader.beginning():
                raise NotEmpty(settings)
            async for records in reader.read_to():
                for record in records:
                    if not is_next(record):
                        raise NotEmpty(settings)
                    if (count := count + 1) == enough:
                        return count
    return count
