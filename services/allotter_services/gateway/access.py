"""What each route is handed: who is calling, the pool that they may use, and the connections."""

from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from allotter.topics import check_pool_name
from allotter_services.gateway.permissions import forbidden
from allotter_services.gateway.pools import Pools
from allotter_services.gateway.problems import Refused
from allotter_services.gateway.tokens import ANONYMOUS, Caller, Tokens

_bearer = HTTPBearer(scheme_name="token", description="Needed if the gateway has a tokens file.", auto_error=False)


async def identify(
    request: Request, offered: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Caller:
    tokens: Tokens | None = request.app.state.tokens
    if tokens is None:
        return ANONYMOUS
    if offered is None:
        raise Refused(401, "no_token", "send a token, as the header `Authorization: Bearer TOKEN`")
    if caller := tokens.identify(offered.credentials):
        return caller
    raise Refused(401, "unknown_token", "the gateway does not know this token")


TheCaller = Annotated[Caller, Depends(identify)]


async def _allowed_pool(pool: Annotated[str, Path(examples=["default"])], caller: TheCaller) -> str:
    if not caller.sees(pool):
        raise forbidden(caller, f"may not use the pool {pool!r:.80}")
    try:
        return check_pool_name(pool)
    except ValueError as error:
        raise Refused(404, "no_such_pool", str(error)) from None


async def _pools(request: Request) -> Pools:
    pools: Pools = request.app.state.pools
    return pools


PoolName = Annotated[str, Depends(_allowed_pool)]
ThePools = Annotated[Pools, Depends(_pools)]
