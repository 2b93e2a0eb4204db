"""The subcommands that send one command and print its reply."""

from typing import Annotated

import typer

from allotter.commands import Drain, DryRun, Explain, Release, Renew, Request, Resume
from allotter.errors import AllotterError
from allotter_services.cli.options import AsJson, Kafka, Pool, settings_from
from allotter_services.cli.replies import REPLY_SECONDS, ask, command_from
from allotter_services.cli.request_words import fields_from, labels_from, resources_from

app = typer.Typer()

Name = Annotated[str, typer.Argument(help="The name of the request.")]
Path = Annotated[str, typer.Argument(help="A host (n1), or a provider's path (n1/gpu0).")]
IfId = Annotated[str | None, typer.Option(help="Act only if the allocation has this id.")]
Timeout = Annotated[
    float | None, typer.Option(min=0, metavar="SECONDS", help=f"Fail with no reply by then. Default: {REPLY_SECONDS}.")
]


@app.command()
def request(
    name: Name,
    resources: Annotated[list[str] | None, typer.Argument(help="For each member: gpu=0.5 cpu=2 memory=4Gi.")] = None,
    queue: Annotated[str | None, typer.Option(help="Such as research.vision.")] = None,
    role: Annotated[str | None, typer.Option(help="May use what is reserved for this role.")] = None,
    user: Annotated[str | None, typer.Option(help="Whose per-user limit it counts against.")] = None,
    priority: Annotated[int | None, typer.Option(help="Higher goes first.")] = None,
    profile: Annotated[str | None, typer.Option(help="Supplies what is left out.")] = None,
    count: Annotated[int | None, typer.Option(help="Members of a gang: all are granted, or none.")] = None,
    colocate: Annotated[str | None, typer.Option(help="All members share one value of this label.")] = None,
    max_per_host: Annotated[int | None, typer.Option(help="At most this many members on a host.")] = None,
    trait: Annotated[list[str] | None, typer.Option(help="A trait that the host must have.")] = None,
    without: Annotated[list[str] | None, typer.Option(help="A trait that the host must lack.")] = None,
    label: Annotated[list[str] | None, typer.Option(help="A label of the host: rack=r1,r2.")] = None,
    wait: Annotated[bool | None, typer.Option(help="Queue if it does not fit (the default), or be denied.")] = None,
    max_wait: Annotated[str | None, typer.Option(help="Be denied if still waiting then: 1h.")] = None,
    lease: Annotated[str | None, typer.Option(help="Get notice unless renewed this often: 10m.")] = None,
    duration: Annotated[str | None, typer.Option(help="A hard end, which lets it backfill: 2h.")] = None,
    preemptible: Annotated[bool | None, typer.Option(help="Whether it may be evicted (by default it may).")] = None,
    more: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=JSON", help="Any other field, such as groups.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the answer it would get; change nothing.")] = False,
    until_granted: Annotated[
        bool, typer.Option("--until-granted", help="Stay until it is granted, with no limit but a --timeout.")
    ] = False,
    id: Annotated[str | None, typer.Option(help="The command's id, which makes it safe to run again.")] = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Ask for resources. The exit status is 1 if the request is denied or rejected."""
    where = {"traits": trait, "without": without, "labels": labels_from(label or [])}
    flags = {
        "name": name, "resources": resources_from(resources or []) or None,
        "where": {test: values for test, values in where.items() if values} or None,
        "queue": queue, "role": role, "user": user, "priority": priority, "profile": profile,
        "count": count, "colocate": colocate, "max_per_host": max_per_host,
        "wait": wait, "max_wait": max_wait, "lease": lease, "duration": duration, "preemptible": preemptible,
    }  # fmt: skip
    others = fields_from(more or [])
    if twice := next((field for field in others if flags.get(field) is not None), None):
        raise AllotterError(f"{twice!r} is given twice, once by --set")
    command = command_from(DryRun if dry_run else Request, flags | others)
    id = None if dry_run else id  # or the real request would be taken for a duplicate of its dry run
    ask(settings_from(kafka=kafka, pool=pool), command, as_json, timeout, id=id, until_granted=until_granted)


@app.command()
def release(
    name: Name,
    if_id: IfId = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """End an allocation, or withdraw a waiting request."""
    command = command_from(Release, {"name": name, "if_id": if_id})
    ask(settings_from(kafka=kafka, pool=pool), command, as_json, timeout)


@app.command()
def renew(
    name: Name,
    if_id: IfId = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Run an allocation's lease again from now."""
    command = command_from(Renew, {"name": name, "if_id": if_id})
    ask(settings_from(kafka=kafka, pool=pool), command, as_json, timeout)


@app.command()
def explain(
    name: Name, timeout: Timeout = None, as_json: AsJson = False, pool: Pool = None, kafka: Kafka = None
) -> None:
    """Say why a request waits now: its place in line, and the queue or resource that binds."""
    command = command_from(Explain, {"name": name})
    ask(settings_from(kafka=kafka, pool=pool), command, as_json, timeout)


@app.command()
def drain(
    path: Path,
    deadline: Annotated[str | None, typer.Option(help="Also end what runs there by then: 10m.")] = None,
    timeout: Timeout = None,
    as_json: AsJson = False,
    pool: Pool = None,
    kafka: Kafka = None,
) -> None:
    """Stop placing work on a host or a device."""
    command = command_from(Drain, {"name": path, "deadline": deadline})
    ask(settings_from(kafka=kafka, pool=pool), command, as_json, timeout)


@app.command()
def resume(
    path: Path, timeout: Timeout = None, as_json: AsJson = False, pool: Pool = None, kafka: Kafka = None
) -> None:
    """End a drain, and withdraw its notices."""
    command = command_from(Resume, {"name": path})
    ask(settings_from(kafka=kafka, pool=pool), command, as_json, timeout)
