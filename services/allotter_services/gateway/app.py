"""Wires the routes, the guards and the dashboard into one application."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware

from allotter_services.gateway import problems
from allotter_services.gateway.access import identify
from allotter_services.gateway.guards import BrowserGuard
from allotter_services.gateway.metrics import Measured
from allotter_services.gateway.openapi import DescribedApp
from allotter_services.gateway.pacing import PacedReads
from allotter_services.gateway.parameters import check_query
from allotter_services.gateway.pools import Pools
from allotter_services.gateway.routes import (
    accounts,
    batches,
    commands,
    decisions,
    fleet,
    past,
    pulse,
    service,
    views,
    work,
)
from allotter_services.gateway.tokens import Tokens

_DASHBOARD = Path(__file__).with_name("dashboard")
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "default": {
        "description": "A refusal.",
        "content": {"application/json": {"schema": problems.Problem.model_json_schema()}},
    }
}


def create_app(pools: Pools, tokens: Tokens | None) -> FastAPI:
    app = DescribedApp(
        title="allotter gateway",
        version=version("allotter"),
        docs_url=None,  # FastAPI's two documentation pages load scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        responses=_PROBLEMS,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(problems.EXPECTED, problems.answer_problem),
    )
    app.state.pools, app.state.tokens = pools, tokens
    for routes in (commands, batches, views, accounts, decisions, past, fleet, work, pulse, service):
        app.include_router(routes.router, dependencies=[Depends(identify), Depends(check_query)])
    app.include_router(service.probes, dependencies=[Depends(check_query)])
    app.include_router(_page)
    app.mount("/dashboard", StaticFiles(directory=_DASHBOARD), name="dashboard")
    app.add_middleware(GZipMiddleware, minimum_size=2**16, compresslevel=1)
    app.add_middleware(BrowserGuard, loopback_only=tokens is None)
    app.add_middleware(PacedReads)
    app.add_middleware(Measured)
    return app


_page = APIRouter(include_in_schema=False)


@_page.get("/")
async def dashboard() -> FileResponse:
    """Its files hold no data, so they need no token: the page asks for one."""
    return FileResponse(_DASHBOARD / "index.html")
