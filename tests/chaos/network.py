"""A proxy on loopback that carries every connection to the brokers, their own included, and can cut a process off."""

import asyncio
import threading
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from allotter_services.local.ports import LOOPBACK, claim_port


class Network:
    """What is sent across a cut is neither refused nor lost. As with TCP, it arrives late, once the cut has healed."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._servers, self._writers = [], set()
        self._cut = None

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def route(self, port):
        """Another port, which leads to this one."""
        front = claim_port()
        self._servers.append(self._call(asyncio.start_server(partial(self._carry, port), LOOPBACK, front)))
        return front

    @contextmanager
    def cut_off(self, pid):
        """Nothing passes to or from this process. Gives the cut, whose `held` counts what waits to cross it."""
        self._cut = cut = Cut(pid)
        try:
            yield cut
        finally:
            self._cut = None
            self._loop.call_soon_threadsafe(cut.healed.set)

    def reset_connections(self):
        self._call(self._reset())

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _carry(self, port, client_reader, client_writer):
        ends = port, client_writer.get_extra_info("peername")[1]
        try:
            server_reader, server_writer = await asyncio.open_connection(LOOPBACK, port)
        except OSError:
            client_writer.close()
            return
        await asyncio.gather(
            self._pass_on(client_reader, server_writer, ends), self._pass_on(server_reader, client_writer, ends)
        )

    async def _pass_on(self, reader, writer, ends):
        self._writers.add(writer)
        with suppress(OSError):
            while True:
                data = await reader.read(2**16)
                if (cut := self._cut) and cut.severs(ends):
                    cut.held += 1
                    await cut.healed.wait()
                if not data:
                    break
                writer.write(data)
                await writer.drain()
        self._writers.discard(writer)
        writer.close()

    async def _reset(self):
        for writer in list(self._writers):
            writer.transport.abort()

    async def _close(self):
        for server in self._servers:
            server.close()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            await self._reset()
            await asyncio.wait(others, timeout=0.1)


class Cut:
    def __init__(self, pid):
        self.healed, self.held = asyncio.Event(), 0
        self._process = psutil.Process(pid)
        self._verdicts = {}

    def severs(self, ends):
        """Whether either end of a connection, each given by its port, belongs to the process."""
        if ends not in self._verdicts:
            own = {connection.laddr.port for connection in self._process.net_connections("tcp")}
            self._verdicts[ends] = not own.isdisjoint(ends)
        return self._verdicts[ends]
