"""What each route is handed: who is calling, the pool that they may use, and the connections."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from allotter.topics import check_pool_name
from allotter_services.gateway.pools import Pools
from allotter_services.gateway.problems import Refused, forbidden
from allotter_services.gateway.tokens import ANONYMOUS, Caller, Tokens

_bearer = HTTPBearer(scheme_name="token", description="Needed if the gateway has a tokens file.", auto_error=False)


@dataclass
class Credentials:
    request: Request
    offered: HTTPAuthorizationCredentials | None

    def caller(self) -> Caller:
        """By the tokens as they are now."""
        tokens: Tokens | None = self.request.app.state.tokens
        if tokens is None:
            return ANONYMOUS
        if self.offered is None:
            raise Refused(401, "no_token", "send a token, as the header `Authorization: Bearer TOKEN`")
        if caller := tokens.identify(self.offered.credentials):
            return caller
        raise Refused(401, "unknown_token", "the gateway does not know this token")

    def reader(self, pool: str) -> Caller:
        caller = self.caller()
        _check_pool(caller, pool)
        _check_reads(caller)
        return caller


async def _credentials(
    request: Request, offered: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Credentials:
    return Credentials(request, offered)


TheCredentials = Annotated[Credentials, Depends(_credentials)]


async def identify(credentials: TheCredentials) -> Caller:
    return credentials.caller()


TheCaller = Annotated[Caller, Depends(identify)]


async def require_reader(caller: TheCaller) -> None:
    _check_reads(caller)


def _check_reads(caller: Caller) -> None:
    if not caller.reads:
        raise forbidden(caller, "may only report its host")


def _check_pool(caller: Caller, pool: str) -> None:
    if not caller.sees(pool):
        raise forbidden(caller, f"may not use the pool {pool!r:.80}")


async def _allowed_pool(pool: Annotated[str, Path(examples=["default"])], caller: TheCaller) -> str:
    _check_pool(caller, pool)
    try:
        return check_pool_name(pool)
    except ValueError as error:
        raise Refused(404, "no_such_pool", str(error)) from None


async def _pools(request: Request) -> Pools:
    pools: Pools = request.app.state.pools
    return pools


PoolName = Annotated[str, Depends(_allowed_pool)]
ThePools = Annotated[Pools, Depends(_pools)]
