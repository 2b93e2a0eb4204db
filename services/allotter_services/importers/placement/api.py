"""Reads everything from a Placement. It only ever sends GET."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import quote

import httpx
import msgspec
from pydantic import Field, ValidationError

from allotter.errors import AllotterError
from allotter_services.importers.documents import Foreign, first_fault
from allotter_services.importers.sources import BadSource

UNBOUNDED = 2**31 - 1
_MICROVERSION = "placement 1.14"  # the first with trees; a newer one adds nothing that is read here
_CONNECTIONS = 8
_TIMEOUT_SECONDS = 30

Reply = TypeVar("Reply", bound=Foreign)


class Inventory(Foreign):
    total: int
    reserved: int = 0
    allocation_ratio: float = 1
    min_unit: int = 1
    max_unit: int = UNBOUNDED
    step_size: int = 1


class _Listed(Foreign):
    uuid: str
    name: str
    parent_provider_uuid: str | None = None


class _Providers(Foreign):
    resource_providers: list[_Listed]


class _Inventories(Foreign):
    inventories: dict[str, Inventory]


class _Traits(Foreign):
    traits: list[str]


class _Aggregates(Foreign):
    aggregates: list[str]


class _Held(Foreign):
    resources: dict[str, int]


class _Allocations(Foreign):
    allocations: dict[str, _Held] = Field(default_factory=dict)
    project_id: str | None = None
    user_id: str | None = None


@dataclass(frozen=True, eq=False)
class Provider:
    uuid: str
    name: str
    parent: str | None
    inventories: dict[str, Inventory]  # by class
    traits: list[str]
    aggregates: list[str]
    held: dict[str, dict[str, int]]  # by consumer, then class


@dataclass(frozen=True)
class Consumer:
    uuid: str
    project: str | None
    user: str | None
    held: dict[str, dict[str, int]]  # by provider, then class


def read_placement(url: str, token: str | None) -> tuple[list[Provider], list[Consumer]]:
    """Both in a stable order. Allocations are read once, from the providers, so the two always agree."""
    with _connect(url, token) as client, ThreadPoolExecutor(_CONNECTIONS) as threads:
        listed = _get(client, _Providers, "resource_providers").resource_providers
        providers = list(threads.map(lambda one: _provider(client, one), sorted(listed, key=lambda one: one.name)))
        held: dict[str, dict[str, dict[str, int]]] = defaultdict(dict)
        for provider in providers:
            for consumer, amounts in provider.held.items():
                held[consumer][provider.uuid] = amounts
        return providers, list(threads.map(lambda uuid: _consumer(client, uuid, held[uuid]), sorted(held)))


def _connect(url: str, token: str | None) -> httpx.Client:
    if not url.startswith(("http://", "https://")):
        raise BadSource(url, "is not the URL of a Placement, such as https://controller:8778")
    if not token or not (token.isascii() and token.isprintable()):
        raise AllotterError("import placement needs a token, in --token or OS_TOKEN")
    headers = {"X-Auth-Token": token.strip(), "OpenStack-API-Version": _MICROVERSION, "Accept": "application/json"}
    try:
        return httpx.Client(base_url=url, headers=headers, timeout=_TIMEOUT_SECONDS)
    except httpx.InvalidURL as error:
        raise AllotterError(f"the URL of the Placement is not valid: {error}") from None


def _provider(client: httpx.Client, listed: _Listed) -> Provider:
    path = ("resource_providers", listed.uuid)
    allocations = _get(client, _Allocations, *path, "allocations").allocations
    return Provider(
        listed.uuid,
        listed.name,
        listed.parent_provider_uuid,
        dict(sorted(_get(client, _Inventories, *path, "inventories").inventories.items())),
        sorted(_get(client, _Traits, *path, "traits").traits),
        sorted(_get(client, _Aggregates, *path, "aggregates").aggregates),
        {consumer: dict(sorted(held.resources.items())) for consumer, held in allocations.items()},
    )


def _consumer(client: httpx.Client, uuid: str, held: dict[str, dict[str, int]]) -> Consumer:
    owner = _get(client, _Allocations, "allocations", uuid)
    return Consumer(uuid, owner.project_id, owner.user_id, held)


def _get(client: httpx.Client, reply: type[Reply], *path: str) -> Reply:
    request = client.build_request("GET", "/".join(quote(part, safe="") for part in path))
    place = request.url.copy_with(userinfo=b"")
    try:
        response = client.send(request)
    except httpx.HTTPError as error:
        raise BadSource(place, f"does not answer: {error}") from None
    if not response.is_success:
        hint = "; the token must be an administrator's" if response.status_code in (401, 403) else ""
        raise BadSource(place, f"answers {response.status_code} {response.reason_phrase}{hint}")
    try:
        return reply.model_validate(msgspec.json.decode(response.content))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise BadSource(place, "does not answer as Placement does: the reply is not JSON") from None
    except ValidationError as error:
        raise BadSource(place, f"does not answer as Placement does: {first_fault(error)[1]}") from None
