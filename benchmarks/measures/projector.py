"""The projector's decisions a second against the allocator's, on the same decisions.

They take turns: what the allocator has decided is preloaded into a second pool, which only the projector serves.
"""

import time
from collections.abc import Iterator
from statistics import median

from msgspec.json import decode

from allotter_services.views.reader import View, Views
from benchmarks.harness import services
from benchmarks.harness.churn import Churn, confirm_mix
from benchmarks.harness.link import PATIENCE, Link, count_types
from benchmarks.report import Row
from benchmarks.run import Run, confirm, say


def measure(run: Run) -> Iterator[Row]:
    projected, decided = map(median, zip(*run.on_servers(_take_turns(run)), strict=True))
    figures = f"{projected:,.0f} against {decided:,.0f} decisions/s"
    yield Row("The projector against the allocator", figures, projected / decided, at_least=1.2)


async def _take_turns(run: Run) -> list[tuple[float, float]]:
    churn, rounds = Churn(run.trace), []
    async with (
        services.allocator(run) as allocator,
        services.projector(run) as projector,
        Views(projector.settings) as views,
    ):
        view = views.of()
        await _project(projector, view, (await allocator.drain(churn.filling)).decisions)
        for _ in range(run.size(3, quick=1)):
            drained = await allocator.drain(churn.take(run.size(100_000, quick=1000)))
            confirm_mix(count_types(drained.decisions))
            await allocator.rest()
            seconds = await _project(projector, view, drained.decisions)
            _, pool = await view.capacity()
            confirm(pool["allocations"] + pool["waiting"] == churn.present, "the view holds every task that is present")
            rounds.append((len(drained.decisions) / seconds, len(drained.decisions) / drained.seconds))
            say("projector {:,.0f}/s, allocator {:,.0f}/s".format(*rounds[-1]))
    return rounds


async def _project(projector: Link, view: View, decisions: list[bytes]) -> float:
    """The seconds until Redis shows the last of these."""
    began = await projector.preload(projector.settings.topics().decisions, decisions)
    await view.reach(int(decode(decisions[-1])["id"]), PATIENCE)
    return time.perf_counter() - began
