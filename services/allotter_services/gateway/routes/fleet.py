"""The dashboard's routes about hosts and what is free on them."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from allotter_services.gateway.access import ThePools, require_reader
from allotter_services.gateway.routes.answers import answer
from allotter_services.gateway.routes.views import LARGEST_PAGE, Positioned, TheView

_HOSTS_FOR_EACH_MODEL = 2

router = APIRouter(prefix="/v1/pools/{pool}", tags=["dashboard"], dependencies=[Depends(require_reader)])


@router.get("/map", response_model=Positioned)
async def get_map(
    view: TheView,
    pools: ThePools,
    since: Annotated[int | None, Query(ge=0, lt=2**53, description="The `sequence` of your last answer.")] = None,
    build: Annotated[str | None, Query(description="The `build` of your last answer.")] = None,
) -> Response:
    """`items` summarises the hosts that changed after `since`. If `whole`, they are all the hosts there are."""
    index, changes = await pools.indexes.hosts(view)
    is_known = since is not None and changes.host_removed_at <= since <= changes.position.sequence
    whole = not is_known or build not in (None, changes.build)
    return answer(changes.position, items=index.tiles(None if whole else since), whole=whole, build=changes.build)


@router.get("/dashboard/free", response_model=Positioned)
async def get_free(view: TheView, pools: ThePools) -> Response:
    """How much is used, free or kept: of each type in `resources`, and of each model of device in `models`."""
    index, changes = await pools.indexes.hosts(view)
    return answer(changes.position, resources=index.resources(), models=index.models(_HOSTS_FOR_EACH_MODEL))


@router.get("/dashboard/free-hosts", response_model=Positioned)
async def list_free_hosts(
    view: TheView,
    pools: ThePools,
    kind: Annotated[str, Query(alias="type", description="A type of device.")] = "gpu",
    model: Annotated[str, Query(description="Its `model` label. Default: devices that have none.")] = "",
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = 100,
) -> Response:
    """The `hosts` that have devices of one model free, those with the most first."""
    index, changes = await pools.indexes.hosts(view)
    return answer(changes.position, **index.having_free((kind, model), limit, offset))
