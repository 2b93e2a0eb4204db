"""The accountant. Its first line of input has its settings, and each later one the pools to keep.

It answers each of those with the time at which each pool's books were last current, and ends when its input does.
"""

import asyncio
import os
import signal
import sys
from contextlib import suppress

from msgspec.json import decode, encode

from allotter.kafka import auto_creation
from allotter.settings import Settings
from allotter_services.operations.logs import configure_logs
from allotter_services.operations.tuning import tune_for_throughput
from allotter_services.projector.accountant.forecasting import Forecaster
from allotter_services.projector.accountant.indexer import Indexer
from allotter_services.projector.accountant.keeping import Keeping
from allotter_services.projector.accountant.process import LONGEST_LINE
from allotter_services.views.connection import connect

_ANSWER_SECONDS = 20
_NICENESS = 5


async def serve() -> None:
    lines = asyncio.StreamReader(limit=LONGEST_LINE)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    given = decode(await lines.readline())
    settings = Settings(**given["settings"])
    configure_logs("projector", settings, given["log_level"])
    auto_creation.forbid_in_process()
    tune_for_throughput()
    client = connect(settings, seconds=_ANSWER_SECONDS)
    forecaster, indexer = Forecaster(client), Indexer()
    kept: dict[str, tuple[Keeping, asyncio.Task[None]]] = {}
    async for line in lines:
        pools = set(decode(line))
        for pool in kept.keys() - pools:
            kept.pop(pool)[1].cancel()
        for pool in pools - kept.keys():
            keeping = Keeping(settings.model_copy(update={"pool": pool}), client, forecaster, indexer)
            kept[pool] = keeping, asyncio.create_task(keeping.run())
        with suppress(BrokenPipeError):  # the projector has died, so the input is about to end
            os.write(sys.stdout.fileno(), encode({pool: it.current_at for pool, (it, _) in kept.items()}) + b"\n")
    os._exit(0)  # every write is whole or absent, so there is nothing to close


if __name__ == "__main__":
    # Ctrl-C and service managers signal every process, and it is for the projector to end this one.
    for cause in (signal.SIGINT, signal.SIGTERM):
        signal.signal(cause, signal.SIG_IGN)
    os.nice(_NICENESS)
    asyncio.run(serve())
