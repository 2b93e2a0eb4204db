"""Sends reports, and learns of a rejection without every host reading all of the pool's decisions all the time."""

from allotter import AllotterError, Client, Rejected, Settings, TimedOut
from allotter.client.outgoing import unhurried_id
from allotter_services.importers.conversion import Event


class Delivery:
    def __init__(self, settings: Settings, source: str, patience_seconds: float) -> None:
        self._settings, self._source, self._patience_seconds = settings, source, patience_seconds
        self._client = Client(settings, source=source)

    async def send(self, report: Event, changed: bool, confirm: bool) -> None:
        """A rejection is never held back, so even a heartbeat that is to be confirmed need not be hurried."""
        if not changed:
            report = report | {"id": unhurried_id()}
        if not (confirm and await self._submit(report)):
            await self._client.publish([report])

    async def aclose(self) -> None:
        await self._client.close()

    async def _submit(self, report: Event) -> bool:
        """Whether it was sent. An agent that may only write cannot read its replies."""
        try:
            async with Client(self._settings, source=self._source) as client:
                await client.submit(report, timeout=self._patience_seconds)
        except Rejected as rejection:
            raise AllotterError(f"the pool rejected this machine's report: {rejection}") from None
        except AllotterError as error:
            return isinstance(error, TimedOut)
        return True
