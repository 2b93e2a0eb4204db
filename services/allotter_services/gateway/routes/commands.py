"""The routes that send a command and await its reply."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from allotter import Decision, decisions
from allotter.client.outgoing import fresh_id
from allotter.commands import Command, DryRun, Explain, Release, Renew, parse_command
from allotter.envelope import encode
from allotter_services.gateway.access import PoolName, TheCaller, ThePools
from allotter_services.gateway.bodies import read_command, read_object
from allotter_services.gateway.openapi import ANY_COMMAND, json_body
from allotter_services.gateway.ownership import refuse_if_anothers
from allotter_services.gateway.permissions import permitted
from allotter_services.gateway.pools import Pools
from allotter_services.gateway.privacy import shown_to
from allotter_services.gateway.tokens import Caller

log = logging.getLogger(__name__)

_REPLIES: dict[int | str, dict[str, Any]] = {
    200: {"model": Decision, "description": "The allocator's reply. A denial is a reply too."},
    409: {"model": Decision, "description": "The allocator rejected the command, and nothing changed."},
}
router = APIRouter(prefix="/v1/pools/{pool}", tags=["commands"], responses=_REPLIES)


@dataclass
class Submission:
    caller: Caller
    pool: str
    pools: Pools
    timeout: float
    _profiles: dict[str, Mapping[str, Any]] = field(default_factory=dict)

    async def send(self, command: Command, id: str | None = None) -> Response:
        command, id = await self.permitted(command), id or fresh_id()
        reply = await self._submit(command, id)
        if self.caller.submits and isinstance(command, Release | Renew):
            await refuse_if_anothers(self.caller, command, reply, lambda question: self._submit(question, fresh_id()))
        log.debug("answered", extra={"caller": self.caller.name, "pool": self.pool, "id": id, "reply": reply["id"]})
        body = encode({**reply, "data": shown_to(self.caller, reply["data"])})
        return Response(body, 409 if reply["type"] == decisions.REJECTED else 200, media_type="application/json")

    async def permitted(self, command: Command) -> Command:
        work, booking = partial(self.pools.work, self.pool), partial(self.pools.queue_of_booking, self.pool)
        return await permitted(self.caller, command, self._profile, work, booking)

    async def _profile(self, name: str) -> Mapping[str, Any]:
        if name not in self._profiles:
            self._profiles[name] = await self.pools.profile(self.pool, name)
        return self._profiles[name]

    async def _submit(self, command: Command, id: str) -> Decision:
        return await self.pools.submit(self.pool, command, source=self.caller.source, id=id, seconds=self.timeout)


async def _submission(
    caller: TheCaller,
    pool: PoolName,
    pools: ThePools,
    timeout: Annotated[float, Query(ge=1, le=60, description="How many seconds to wait for the pool.")] = 10,
) -> Submission:
    return Submission(caller, pool, pools, timeout)


TheSubmission = Annotated[Submission, Depends(_submission)]


@router.post("/commands", openapi_extra=json_body(ANY_COMMAND))
async def submit_command(request: Request, submission: TheSubmission) -> Response:
    """Send a command and await its reply. Sent again with the same `id`, it does nothing and gets the first reply."""
    return await submission.send(*await read_command(request))


@router.post("/explain", openapi_extra=json_body(Explain.__name__))
async def explain(request: Request, submission: TheSubmission) -> Response:
    """Ask why a request waits now. Any token that reads may."""
    return await submission.send(parse_command(Explain.TYPE, await read_object(request)))


@router.post("/dry-run", openapi_extra=json_body(DryRun.__name__))
async def dry_run(request: Request, submission: TheSubmission) -> Response:
    """Ask what answer a request would get. A token may try only what it may submit."""
    return await submission.send(parse_command(DryRun.TYPE, await read_object(request)))
