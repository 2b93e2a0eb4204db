"""Sending commands from the command line, and showing their replies."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from allotter import AllotterError, Refusal, limits
from allotter.client.outgoing import CLI_SOURCE
from allotter.commands import Command, Release, Request, parse_command
from allotter.decisions import DENIED, IGNORED, REJECTED, RELEASED, Decision
from allotter.settings import Settings
from allotter_services.cli.reply_lines import refusal_text, reply_lines
from allotter_services.cli.terminal import note, print_json, say
from allotter_services.runner.patience import WAIT_HINT, waits_in_vain

if TYPE_CHECKING:
    from allotter import BlockingClient

REPLY_SECONDS = 30
Timeout = Annotated[
    float | None, typer.Option(min=0, metavar="SECONDS", help=f"Fail with no reply by then. Default: {REPLY_SECONDS}.")
]


def command_from(model: type[Command], fields: Mapping[str, Any]) -> Command:
    """The command with the fields that were given."""
    return parse_command(model.TYPE, {name: value for name, value in fields.items() if value is not None})


def ask(
    settings: Settings,
    commands: Sequence[Command],
    as_json: bool,
    timeout: float | None,
    amend: Callable[[Decision], Decision] = lambda reply: reply,
) -> None:
    """Print each reply. A denial, a rejection or an unknown name stops no other, and makes the exit status 1."""
    with _connect(settings) as client:
        _tell((amend(answer) for command in commands for answer in _answers(client, command, timeout)), as_json)


def ask_for_grant(
    settings: Settings, request: Request, as_json: bool, timeout: float | None, *, id: str | None, until_granted: bool
) -> None:
    """As `ask`. A request that would wait in vain is withdrawn."""

    def refuse_if_in_vain(reply: Decision) -> None:
        if waits_in_vain(request, reply):
            raise Refusal(reply)

    with _connect(settings) as client:
        try:
            if until_granted:
                reply = client.request(request, id=id, timeout=timeout, on_queued=refuse_if_in_vain).decision
            else:
                reply = client.submit(request, id=id, timeout=_patience(timeout))
        except Refusal as refusal:
            reply = refusal.decision
        if in_vain := waits_in_vain(request, reply):
            client.publish([Release(name=request.name, if_id=reply["data"]["allocation_id"])])
    if in_vain:
        if as_json:
            print_json(reply)
        raise AllotterError(f"{request.name} is withdrawn: {Refusal(reply)}; {WAIT_HINT}")
    _tell([reply], as_json)


def releases_of(names: list[str]) -> list[Command]:
    """As few commands as the limit allows, since the room of one is given away before the next is read."""
    most = limits.NAMES_PER_RELEASE
    return [command_from(Release, {"names": names[at : at + most]}) for at in range(0, len(names), most)]


def _connect(settings: Settings) -> "BlockingClient":
    from allotter import BlockingClient

    return BlockingClient(settings, source=CLI_SOURCE)


def _patience(timeout: float | None) -> float:
    return REPLY_SECONDS if timeout is None else timeout


def _answers(client: "BlockingClient", command: Command, timeout: float | None) -> Iterator[Decision]:
    """The reply, and for a release of several names, what became of each."""
    try:
        reply = client.submit(command, timeout=_patience(timeout))
    except Refusal as refusal:
        reply = refusal.decision
    yield reply
    if isinstance(command, Release) and command.names and not reply["causelast"]:
        with closing(client.follow(int(reply["id"]) + 1)) as later:
            for decision in later:
                if decision["type"] in (RELEASED, IGNORED):
                    yield decision
                if decision["causelast"]:
                    return


def _tell(answers: Iterable[Decision], as_json: bool) -> None:
    errors, has_failed = [], False
    for answer in answers:
        kind = answer["type"]
        is_error = kind == REJECTED or (kind == IGNORED and answer["data"]["reason"]["code"] == "unknown_name")
        has_failed = has_failed or is_error or kind == DENIED
        if is_error and not as_json:
            errors.append(refusal_text(answer))
        else:
            _show(answer, as_json)
    for error in errors[:-1]:
        note(f"allotter: {error}")
    if has_failed:
        raise AllotterError(errors[-1]) if errors else typer.Exit(1)


def _show(reply: Decision, as_json: bool) -> None:
    if as_json:
        print_json(reply)
    else:
        for line in reply_lines(reply):
            say(line)
