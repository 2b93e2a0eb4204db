"""The flags that choose hosts or allocations."""

from typing import Annotated

import typer

from allotter_services.views.filters import Filter, labels_from

Users = Annotated[list[str] | None, typer.Option("--user", metavar="NAME", help="Only this user's. May be repeated.")]
Queues = Annotated[
    list[str] | None, typer.Option("--queue", metavar="NAME", help="Only this queue's, or of those beneath it.")
]
Hosts = Annotated[
    list[str] | None, typer.Option("--host", metavar="PATH", help="Only on this host (n1) or device (n1/gpu0).")
]
Labels = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="NAME=VALUE", help="Only where a host or device has it: rack=r1,r2."),
]


def filter_from(
    users: list[str] | None, queues: list[str] | None, hosts: list[str] | None, labels: list[str] | None
) -> Filter:
    return Filter(users or (), queues or (), hosts or (), labels_from(labels or ()))
