"""Writes into a claim the devices that the pool chose, and the pods that may use them."""

from http import HTTPStatus

import msgspec

from allotter_services.kubernetes.api.connection import MERGE, ApiError, Json, Writer
from allotter_services.kubernetes.cluster.pods import Pod
from allotter_services.kubernetes.dra.catalog import Device
from allotter_services.kubernetes.dra.claims import Claims
from allotter_services.kubernetes.dra.needs import Pick, is_named
from allotter_services.kubernetes.dra.objects import ResourceClaim

Chosen = list[tuple[Pick, Device]]

_FINALIZER = "resource.kubernetes.io/delete-protection"


def allocation_of(claim: ResourceClaim, chosen: Chosen, node: str) -> Json:
    results = [
        dict(zip(("request", "driver", "pool", "device"), (pick.request, *device.id), strict=True))
        for pick, device in chosen
    ]
    classes = {pick.request: pick.device_class for pick, _ in chosen}
    config = [
        {**entry, "source": "FromClass", "requests": [request]}
        for request, device_class in classes.items()
        for entry in device_class.spec.config
    ]
    for entry in claim.spec.devices.config:
        names = tuple(entry.get("requests", ()))
        if not names or any(is_named(request, names) for request in classes):
            config.append({**entry, "source": "FromClaim"})
    here = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]}
    return {"devices": {"results": results, "config": config}, **({"nodeSelector": here} if results else {})}


class ClaimWriter:
    """Each write is on condition that the claim is as just read. So one whose answer is lost is safe to repeat."""

    def __init__(self, writer: Writer, claims: Claims) -> None:
        self._writer, self._claims = writer, claims

    async def reserve(self, expected: ResourceClaim, pod: Pod, allocation: Json | None) -> None:
        """Without an allocation, the claim must still have the one that it had."""
        wanted = msgspec.convert({"allocation": allocation}, type(expected.status)) if allocation else expected.status
        while True:
            claim, status = await self._read(expected)
            if claim.status.allocation not in (wanted.allocation, expected.status.allocation):
                raise ApiError(HTTPStatus.GONE, f"the allocation of the ResourceClaim {claim.key} has changed")
            if claim.is_reserved_for(pod.uid):
                return
            if _FINALIZER not in claim.metadata.finalizers:
                await self._patch(claim, "", {"metadata": {"finalizers": [*claim.metadata.finalizers, _FINALIZER]}})
                continue
            consumers = [*status.get("reservedFor", ()), {"resource": "pods", "name": pod.name, "uid": pod.uid}]
            change = {"reservedFor": consumers} | ({} if claim.status.allocation else {"allocation": allocation})
            if await self._patch(claim, "/status", {"status": change}):
                return

    async def unreserve(self, expected: ResourceClaim, pod: Pod) -> None:
        """For a pod that was not bound after all. If no other uses the claim, its devices are free again."""
        while True:
            claim, status = await self._read(expected)
            if not claim.is_reserved_for(pod.uid):
                return
            others = [it for it in status["reservedFor"] if it["uid"] != pod.uid]
            change = {"reservedFor": others} if others else dict.fromkeys(("reservedFor", "allocation", "devices"))
            await self._patch(claim, "/status", {"status": change})

    async def _read(self, expected: ResourceClaim) -> tuple[ResourceClaim, Json]:
        item = await self._writer.insist("GET", expected.path)
        self._claims.put_written(item)
        if item["metadata"]["uid"] != expected.metadata.uid:
            raise ApiError(HTTPStatus.GONE, f"the ResourceClaim {expected.key} has been replaced")
        return msgspec.convert(item, ResourceClaim), item.get("status", {})

    async def _patch(self, claim: ResourceClaim, part: str, change: Json) -> bool:
        metadata = {**change.get("metadata", {}), "resourceVersion": claim.metadata.resource_version}
        try:
            body = {**change, "metadata": metadata}
            self._claims.put_written(await self._writer.insist("PATCH", claim.path + part, body, content_type=MERGE))
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            return False
        return True
