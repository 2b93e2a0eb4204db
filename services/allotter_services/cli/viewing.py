"""What the commands that read a view share: opening it, and saying how fresh it is."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from allotter_services.cli.consoles import err
from allotter_services.cli.options import settings_from
from allotter_services.views.opening import AnyView, open_view
from allotter_services.views.results import Position

T = TypeVar("T")

_BUILD_SECONDS = 2


def read_view(redis: str | None, pool: str | None, read: Callable[[AnyView], Awaitable[T]]) -> T:
    import asyncio

    async def once_built() -> T:
        async with open_view(settings_from(redis=redis, pool=pool)) as view:
            await view.reach(0, _BUILD_SECONDS)  # the pool may be new, or Redis just flushed
            return await read(view)

    return asyncio.run(once_built())


def report_position(position: Position, as_json: bool) -> None:
    if position.stale:
        err.print(
            f"This view is stale: it stops at decision {position.sequence}, and was last known to be current "
            f"{position.age_seconds:.0f} s ago. Is a projector running?",
            style="yellow",
            soft_wrap=True,
        )
    elif not as_json:
        err.print(f"As of decision {position.sequence}.", style="dim")
