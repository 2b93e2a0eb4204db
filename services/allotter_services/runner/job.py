"""A command from its request to its last run: waiting, running, and with `requeue`, waiting again."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from allotter import AllotterError, Client, Decision, Refusal, TimedOut, Unreachable, limits
from allotter.commands import Release, Request
from allotter_services.runner.attempt import Attempt, Outcome
from allotter_services.runner.patience import WAIT_HINT, waits_in_vain
from allotter_services.runner.remote import Ssh

# A command is killed when its lease may have lapsed. With this term it outlasts 4.5 minutes without the pool.
DEFAULT_LEASE = "15m"
_NO_REPLY_SECONDS = 10
_RETRY_SECONDS = 1


@dataclass(frozen=True)
class Plan:
    """What to run, and on what terms."""

    request: Request
    arguments: Sequence[str]
    host: str | None = None  # the pool's name for this machine, unless there is `ssh`
    ssh: Ssh | None = None
    requeue: bool = False
    timeout: float | None = None  # for each wait for a grant


def unique_name(name: str) -> str:
    """With room left for an array's index."""
    return f"{name[: limits.NAME_LENGTH - 32]}-{secrets.token_hex(4)}"


class Job:
    def __init__(
        self,
        client: Client,
        plan: Plan,
        say: Callable[[str], object],
        *,
        output: int | None = None,
        variables: Mapping[str, str] | None = None,
        on_queued: Callable[[Decision], object] | None = None,
        while_waiting: Callable[[Decision], Coroutine[object, object, None]] | None = None,
    ) -> None:
        self._client, self._plan, self._output, self._variables = client, plan, output, variables or {}
        self._tell, self._on_queued, self._while_waiting = say, on_queued, while_waiting
        self._telling: asyncio.Task[None] | None = None
        self._request = plan.request.model_copy(update={"lease": plan.request.lease or DEFAULT_LEASE})
        self._attempt: Attempt | None = None
        self._waiting: asyncio.Task[Outcome] | None = None
        self._interruption: int | None = None
        self._has_reply = self._was_queued = False
        self.restarts = 0

    @property
    def running(self) -> bool:
        return self._attempt is not None

    async def run(self) -> Outcome:
        """Raises AllotterError if it gets no grant."""
        if self._interruption:
            return Outcome(128 + self._interruption)
        task = self._waiting = asyncio.create_task(self._run())
        await asyncio.wait([task])
        return Outcome(128 + self._interruption) if task.cancelled() and self._interruption else task.result()

    def interrupt(self, number: int) -> None:
        """Withdraw the request, or stop the command."""
        self._interruption = self._interruption or number
        if self._attempt:
            self._attempt.interrupt(number)
        elif self._waiting:
            self._waiting.cancel()

    def signal(self, number: int) -> None:
        if self._attempt:
            self._attempt.signal(number)

    async def _run(self) -> Outcome:
        task = self._waiting
        while True:
            outcome = await self._run_once()
            if self._interruption or not (self._plan.requeue and outcome.ending and outcome.ending.is_eviction):
                return outcome
            self._waiting = task
            self.restarts += 1
            self._say("requeued")
            await self._release_surely()

    async def _run_once(self) -> Outcome:
        outcome = None
        self._has_reply = self._was_queued = False
        reminder = asyncio.get_running_loop().call_later(_NO_REPLY_SECONDS, self._remind)
        try:
            async with self._client.lease(self._request, timeout=self._plan.timeout, on_queued=self._queued) as lease:
                self._waiting, self._has_reply = None, True
                self._stop_telling()
                hosts = list(dict.fromkeys(member["host"] for member in lease.members))
                if not self._plan.ssh and hosts != [self._plan.host]:  # a profile may select any host
                    raise AllotterError(f"it was granted {', '.join(hosts)}, and only --ssh runs it there")
                if self._was_queued or self._plan.ssh:
                    self._say(f"running on {', '.join(hosts)}")
                self._attempt = Attempt(lease, self._plan.ssh, self._output, self._say)
                variables = {**self._variables, "ALLOTTER_RESTARTS": str(self.restarts)}
                outcome = await self._attempt.run(self._plan.arguments, variables)
                self._attempt = None
        except AllotterError as error:
            if outcome is None:
                raise
            self._say(f"could not release, so its lease will lapse: {error}")
        finally:
            self._attempt = None
            reminder.cancel()
            self._stop_telling()
        return outcome

    def _queued(self, reply: Decision) -> None:
        self._has_reply = self._was_queued = True
        # One that has run may fit again, as when its only host comes back.
        if not self.restarts and waits_in_vain(self._request, reply):
            here = (
                "" if self._plan.ssh else f". Only this machine, as {self._plan.host!r}, counts: see --host and --ssh"
            )
            raise AllotterError(f"{Refusal(reply)}; {WAIT_HINT}{here}")
        self._say(f"waiting: {reply['data']['reason']['message']}")
        if self._on_queued:
            self._on_queued(reply)
        if self._while_waiting:
            self._telling = asyncio.create_task(self._while_waiting(reply))

    def _stop_telling(self) -> None:
        if self._telling:
            self._telling.cancel()

    def _say(self, text: str) -> None:
        self._tell(f"{self._request.name}: {text}")

    def _remind(self) -> None:
        if not self._has_reply:
            self._say("no reply yet; is an allocator running?")

    async def _release_surely(self) -> None:
        """Outlasts the outage that may have ended the last run, and frees the name for the next."""
        while True:
            with suppress(Unreachable, TimedOut):
                await self._client.publish([Release(name=self._request.name)])
                return
            await asyncio.sleep(_RETRY_SECONDS)
