"""The flags that many commands share."""

from typing import Annotated, Any

import typer
from pydantic import ValidationError

from allotter.errors import AllotterError
from allotter.settings import Settings

Kafka = Annotated[str | None, typer.Option("--kafka", help="Bootstrap servers. Default: ALLOTTER_KAFKA.")]
Redis = Annotated[str | None, typer.Option("--redis", help="Redis URL. Default: ALLOTTER_REDIS.")]
Pool = Annotated[str | None, typer.Option("--pool", help="The pool. Default: ALLOTTER_POOL, or 'default'.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def settings_from(**flags: Any) -> Settings:
    """The flags that were given, over the `ALLOTTER_*` variables. One that names a server goes past the gateway."""
    if flags.get("kafka") or flags.get("redis"):
        flags["gateway"] = ""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        raise AllotterError(f"setting {fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}") from None
