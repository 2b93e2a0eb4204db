"""`allotter run`."""

import getpass
import os
import shlex
import socket
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer.core import TyperCommand

from allotter.commands import Request
from allotter.errors import AllotterError
from allotter_services.cli.options import Kafka, Pool, settings_from
from allotter_services.cli.replies import command_from
from allotter_services.cli.request_flags import Fields, Resources, joined, with_request_flags
from allotter_services.cli.request_words import names_from, resources_from

app = typer.Typer()

_ARGUMENTS = "allotter.arguments"


class _WithCommand(TyperCommand):
    """Keeps what follows `--` apart from the amounts, with which the parser would run it together."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta[_ARGUMENTS] = args[cut + 1 :]
        if cut == len(args) and "--help" not in args:
            raise AllotterError("write -- before the command, as in: allotter run gpu=1 -- python train.py")
        return super().parse_args(ctx, args[:cut])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND..."]


@app.command(cls=_WithCommand)
@with_request_flags
def run(
    context: typer.Context,
    resources: Resources = None,
    *,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="A random tag is added. Default: the program's.")
    ] = None,
    requeue: Annotated[bool, typer.Option("--requeue", help="If it is evicted, wait and run again.")] = False,
    ssh: Annotated[bool, typer.Option("--ssh", help="Run on whichever hosts are granted, through your ssh.")] = False,
    ssh_command: Annotated[
        str, typer.Option(metavar="COMMAND", envvar="ALLOTTER_SSH", help="With --ssh: the program and its flags.")
    ] = "ssh",
    export: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="With --ssh: variables to pass on, such as PATH,HF_HOME.")
    ] = None,
    array: Annotated[
        str | None, typer.Option(metavar="INDEXES", help="Run once for each index; 0-199%20 is 20 at a time.")
    ] = None,
    logs: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="With --array: for the logs. Default: the job's name.")
    ] = None,
    fields: Fields,
    timeout: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Fail with no grant by then. Default: no limit.")
    ] = None,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Wait for resources, run a command on them, release them, and exit with the command's status.

    It runs on this machine unless --ssh is given. If the pool has another name for this machine, give that as --host.
    """
    from allotter_services.cli.running import run_array, run_job
    from allotter_services.runner.indexes import parse_array
    from allotter_services.runner.job import Plan, unique_name
    from allotter_services.runner.remote import Ssh

    if not (arguments := context.meta[_ARGUMENTS]):
        raise AllotterError("there is no command after --")
    if logs and not array:
        raise AllotterError("--logs needs --array; to keep one command's output, redirect it")
    settings = settings_from(kafka=kafka, pool=pool)
    if not settings.uses_gateway:  # which takes the user from the token
        fields = _with_user(fields)
    name = unique_name(name or Path(arguments[0]).name.encode(errors="replace").decode())
    fields = joined({"name": name, "resources": resources_from(resources or []) or None}, fields)
    request = cast(Request, command_from(Request, fields))
    if ssh:
        plan = Plan(request, arguments, None, Ssh(_words(ssh_command), _exported(export or [])), requeue, timeout)
    else:
        host = _this_machine(request)
        plan = Plan(_confined(request, host), arguments, host, None, requeue, timeout)
    if array is None:
        raise typer.Exit(run_job(settings, plan))
    raise typer.Exit(run_array(settings, plan, parse_array(array), logs or Path(name.replace("/", "-"))))


def _with_user(fields: Fields) -> Fields:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return {"user": getpass.getuser(), **fields}
    return fields


def _this_machine(request: Request) -> str:
    host, *others = (request.where and request.where.hosts) or [socket.gethostname()]
    if others:
        raise AllotterError("without --ssh, --host is the pool's one name for this machine")
    return host


def _confined(request: Request, host: str) -> Request:
    fields = request.model_dump(exclude_unset=True)
    # A request's `where` replaces its profile's, whose constraints must not be lost. The job checks its grant instead.
    if request.profile and (fields.get("where") or {}).keys() <= {"hosts"}:
        return cast(Request, command_from(Request, fields | {"where": None}))
    # The `where` of an alternative or a component replaces the request's.
    parts = [*(fields.get("alternatives") or ()), *(fields.get("components") or ())]
    for needs in (fields, *(part for part in parts if part.get("where") is not None)):
        needs["where"] = {**(needs.get("where") or {}), "hosts": [host]}
    return cast(Request, command_from(Request, fields))


def _words(command: str) -> list[str]:
    with suppress(ValueError):
        if words := shlex.split(command):
            return words
    raise AllotterError(f"--ssh-command: {command!r} is not a program and its flags, such as 'ssh -p 2222'")


def _exported(words: list[str]) -> dict[str, str]:
    names = names_from(words)
    if unset := [name for name in names if name not in os.environ]:
        raise AllotterError(f"--export: no variable {unset[0]!r} is set here")
    return {name: os.environ[name] for name in names}
