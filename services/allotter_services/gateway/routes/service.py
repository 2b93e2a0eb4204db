"""The routes about the gateway itself."""

from fastapi import APIRouter, Depends, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field

from allotter_services.gateway.access import TheCaller, ThePools, require_reader
from allotter_services.gateway.tokens import Caller
from allotter_services.operations.metrics import render

router = APIRouter(tags=["service"])
probes = APIRouter(tags=["service"])  # these need no token


class PoolNames(BaseModel):
    items: list[str]


class Identity(BaseModel):
    caller: Caller
    source: str = Field(description="The `causesource` of the decisions on its commands.")
    default_pool: str = Field(description="The pool that the dashboard opens.")


@router.get("/v1/me")
async def get_identity(caller: TheCaller, pools: ThePools) -> Identity:
    """Whose token this is, and what it may do."""
    default = pools.settings.pool
    usable = default if caller.sees(default) or not caller.pools else caller.pools[0]
    return Identity(caller=caller, source=caller.source, default_pool=usable)


@router.get("/v1/pools", dependencies=[Depends(require_reader)])
async def list_pools(caller: TheCaller, pools: ThePools) -> PoolNames:
    """The pools that the caller may use."""
    return PoolNames(items=[name for name in await pools.names() if caller.sees(name)])


@router.get("/metrics", response_class=PlainTextResponse, dependencies=[Depends(require_reader)])
async def get_metrics() -> Response:
    """The gateway's own metrics, for Prometheus."""
    return Response(render(), media_type=CONTENT_TYPE_LATEST)


@probes.get("/healthz", response_class=PlainTextResponse)
async def check_health() -> str:
    """Answers while the process does."""
    return "ok\n"


@probes.get("/readyz", response_class=PlainTextResponse)
async def check_readiness(pools: ThePools) -> str:
    """Answers 503 unless Kafka and Redis both answer."""
    await pools.check_servers()
    return "ok\n"
