"""The route that appends many commands to a pool's log, and waits for no reply."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from allotter.client.outgoing import fresh_id
from allotter.commands import InvalidCommand
from allotter.envelope import command_event
from allotter_services.gateway.bodies import command_in, read_batch
from allotter_services.gateway.openapi import ANY_COMMAND, json_list_body
from allotter_services.gateway.problems import Refused, refusal_of
from allotter_services.gateway.routes.commands import Submission, TheSubmission

router = APIRouter(prefix="/v1/pools/{pool}", tags=["commands"])


class Appended(BaseModel):
    offsets: list[int] = Field(description="For each command, the `causeoffset` of its decisions.")


@router.post("/batch", status_code=202, openapi_extra=json_list_body(ANY_COMMAND))
async def publish_batch(request: Request, submission: TheSubmission) -> Appended:
    """Append commands in order. If one is faulty or forbidden, none is sent."""
    events = []
    for index, event in enumerate(await read_batch(request)):
        try:
            events.append(await _as_sent(event, submission))
        except (Refused, InvalidCommand) as error:
            refusal = refusal_of(error)
            refusal.problem.index = index
            raise refusal from None
        await asyncio.sleep(0)  # a large batch must not hold up other callers
    return Appended(offsets=await submission.pools.publish(submission.pool, events, seconds=submission.timeout))


async def _as_sent(event: object, submission: Submission) -> dict[str, Any]:
    command, id = command_in(event)
    return command_event(await submission.permitted(command), source=submission.caller.source, id=id or fresh_id())
