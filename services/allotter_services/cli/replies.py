"""Sending one command from the command line, and showing its reply."""

from collections.abc import Iterator, Mapping
from typing import Any

import typer

from allotter import Refusal
from allotter.client.outgoing import CLI_SOURCE
from allotter.commands import Command, Request, parse_command
from allotter.decisions import EXPLAINED, IGNORED, PREVIEWED, REJECTED, Decision
from allotter.settings import Settings
from allotter_services.cli.decision_lines import member_text, times_to_come
from allotter_services.cli.terminal import plain, print_json

REPLY_SECONDS = 30


def command_from(model: type[Command], fields: Mapping[str, Any]) -> Command:
    """The command with the fields that were given."""
    return parse_command(model.TYPE, {name: value for name, value in fields.items() if value is not None})


def ask(
    settings: Settings,
    command: Command,
    as_json: bool,
    timeout: float | None,
    *,
    id: str | None = None,
    until_granted: bool = False,
) -> None:
    """Print the reply. A denial, a rejection or an unknown name makes the exit status 1."""
    from allotter import BlockingClient

    try:
        with BlockingClient(settings, source=CLI_SOURCE) as client:
            if until_granted and type(command) is Request:
                _show(client.request(command, id=id, timeout=timeout).decision, as_json)
            else:
                reply = client.submit(command, id=id, timeout=REPLY_SECONDS if timeout is None else timeout)
                if reply["type"] == IGNORED and reply["data"]["reason"]["code"] == "unknown_name":
                    raise Refusal(reply)
                _show(reply, as_json)
    except Refusal as refusal:
        if refusal.decision["type"] in (REJECTED, IGNORED) and not as_json:
            raise
        _show(refusal.decision, as_json)
        raise typer.Exit(1) from None


def _show(reply: Decision, as_json: bool) -> None:
    if as_json:
        print_json(reply)
    else:
        print(plain(f"{reply['subject']}: {_headline(reply)}"))
        for line in (*_particulars(reply["data"]), *times_to_come(reply)):
            print(plain(f"  {line}"))


def _headline(reply: Decision) -> str:
    data = reply["data"]
    if reply["type"] == PREVIEWED:
        return f"would be {data['outcome']}"
    outcome = f"{data['state']} since {data['since']}" if reply["type"] == EXPLAINED else reply["type"].split(".")[-1]
    if "allocation_id" not in data:
        return outcome
    place = f"number {data['place']} of {data['waiting']} in " if "place" in data else ""
    return f"{outcome} (allocation {data['allocation_id']}, {place}queue {data['queue']})"


def _particulars(data: Mapping[str, Any]) -> Iterator[str]:
    if reason := data.get("reason"):
        yield f"{reason['message']} ({reason['code']})"
    if "alternative" in data:
        yield f"alternative {data.get('alternative_name', data['alternative'])}"
    yield from map(member_text, data.get("members", ()))
    for field, words in (("victims", "evicts"), ("holds", "room is kept for it on")):
        if data.get(field):
            yield f"{words} {', '.join(data[field])}"
