"""The cluster's ResourceClaims, and which one holds each device. The API server would let two hold the same."""

from collections.abc import Iterable
from functools import partial

import msgspec

from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.api.watching import key_of
from allotter_services.kubernetes.cluster.store import Store
from allotter_services.kubernetes.dra.catalog import Catalog
from allotter_services.kubernetes.dra.objects import GROUP, DeviceId, ResourceClaim


class Claims(Store[ResourceClaim]):
    def __init__(self, agenda: Agenda, catalog: Catalog) -> None:
        super().__init__(agenda, f"{GROUP}/resourceclaims", partial(msgspec.convert, type=ResourceClaim))
        self.listeners.append(self._on_claim)
        self._catalog = catalog
        self._holders: dict[DeviceId, set[str]] = {}
        self._allocating: dict[str, list[DeviceId]] = {}  # by claim, while it is being written
        self._promised: set[DeviceId] = set()

    def holders(self, device: DeviceId) -> list[ResourceClaim]:
        return [self.items[key] for key in self._holders.get(device, ())]

    def is_promised(self, device: DeviceId) -> bool:
        return device in self._promised

    def is_taken(self, device: DeviceId) -> bool:
        return device in self._holders or device in self._promised

    def is_being_allocated(self, key: str) -> bool:
        return key in self._allocating

    def promise(self, key: str, devices: list[DeviceId]) -> None:
        self._allocating[key] = devices
        self._promised.update(devices)

    def end_promise(self, key: str) -> None:
        self._promised.difference_update(devices := self._allocating.pop(key))
        self._mark_hosts(devices)
        self._agenda.changed((self.path, key))

    def put_written(self, item: Json) -> None:
        """Takes the answer to a write, which may come before the watch shows it, or after it shows the claim gone."""
        if (known := self.items.get(key_of(item))) and known.metadata.uid == item["metadata"]["uid"]:
            self.put(item)

    def put(self, item: Json) -> None:
        """The versions of one object are numbers that rise, which kube-scheduler relies on too."""
        known, metadata = self.items.get(key_of(item)), item["metadata"]
        if not known or int(metadata["resourceVersion"]) > int(known.metadata.resource_version):
            super().put(item)

    def _on_claim(self, old: ResourceClaim | None, new: ResourceClaim | None) -> None:
        if old:
            for device in set(old.devices):
                self._holders[device].remove(old.key)
                if not self._holders[device]:
                    del self._holders[device]
            self._mark_hosts(old.devices)
        if new:
            for device in new.devices:
                self._holders.setdefault(device, set()).add(new.key)
            self._mark_hosts(new.devices)

    def _mark_hosts(self, devices: Iterable[DeviceId]) -> None:
        for device in filter(None, map(self._catalog.by_id.get, devices)):
            self._agenda.mark_host(device.node)
