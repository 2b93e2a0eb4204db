"""A pool's view for those who only read it: from Redis, or through the gateway."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import TYPE_CHECKING, TypeAlias

from allotter.settings import Settings

if TYPE_CHECKING:
    from allotter_services.views.reader import View
    from allotter_services.views.remote import RemoteView

AnyView: TypeAlias = "View | RemoteView"


@asynccontextmanager
async def open_view(settings: Settings) -> AsyncIterator[AnyView]:
    """It loads only the client that it uses, so that a command starts sooner."""
    if settings.uses_gateway:
        from allotter.client.gateway.session import Session
        from allotter_services.views.remote import RemoteView

        async with aclosing(Session(settings)) as session:
            yield RemoteView(settings.pool, session)
    else:
        from allotter_services.views.reader import Views

        async with Views(settings) as views:
            yield views.of()
