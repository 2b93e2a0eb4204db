"""Why each request waits now, and when it is expected to start, for the views."""

from collections.abc import Callable

from allotter import commands
from allotter.times import format_time
from allotter_services.codec.fields import Data
from allotter_services.codec.forecast import Forecast
from allotter_services.codec.sentences import write_reason
from allotter_services.core.model import events
from allotter_services.core.state.ledger import Ledger


def outlook(ledger: Ledger, has_time: Callable[[], bool]) -> dict[str, Data]:
    """By name, a `reason` and perhaps an `expected_start`, for as many as there is time for. The oldest go first."""
    forecast, found = Forecast(ledger), dict[str, Data]()
    reasons: dict[tuple[bytes, str, str | None], Data] = {}  # like requests wait for the same reason
    for waiter in ledger.waiting.values():
        key = waiter.request.key, waiter.queue, waiter.profile
        reason = None if waiter.name in ledger.earmarks else reasons.get(key)
        if reason is None and has_time():
            reply = forecast.ask(commands.Explain.TYPE, {"name": waiter.name})
            if isinstance(reply, events.Explained) and reply.reason is not None:
                reason = write_reason(reply.reason)
                if waiter.name not in ledger.earmarks:
                    reasons[key] = reason
        if reason is not None:
            found[waiter.name] = {"reason": reason}
    while has_time() and forecast.step():
        pass
    for name, start in forecast.starts.items():
        found.setdefault(name, {})["expected_start"] = format_time(start)
    return found
