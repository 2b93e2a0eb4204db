"""Turns the workload's common shapes into the table that `kernels.stranding` scores by."""

from dataclasses import dataclass, field

import numpy as np

from allotter_services.core.model.requests import Demand
from allotter_services.core.model.resources import ONE, ResourceTypes, Tally, add_to
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.placement.kernels.stranding import APPRAISAL, FULL_WEIGHT, MOST_IDLE, SHAPES, WorkloadModel
from allotter_services.core.placement.slots import slots_of

_KINDS = 4
_FEEDS = 4
_SUBSETS = (np.arange(16) >> np.arange(4)[:, None]) & 1  # column n picks the shapes whose bits are set in n


@dataclass(slots=True)
class _Family:
    """The requests that ask alike of one kind of device, whatever else they ask."""

    wholes: int
    share: int
    count: int = 0
    feeds: Tally = field(default_factory=dict)  # summed over the requests


def build_model(common: list[tuple[Demand, int]], types: ResourceTypes, capacity: Tally, hosts: int) -> WorkloadModel:
    """`capacity` turns a share asked for by another of a device's types into thousandths."""
    families, asked = _gather(common, types, capacity)
    kinds = sorted(families, key=lambda kind: (-sum(family.count for family in families[kind].values()), kind))[:_KINDS]
    with_devices: Tally = {}
    for family in (family for kind in kinds for family in families[kind].values()):
        add_to(with_devices, dict.fromkeys(family.feeds, family.count))
    feeds = sorted(with_devices, key=lambda name: (-with_devices[name], name))[:_FEEDS]
    rates = np.zeros((len(kinds), len(feeds)), np.int64)
    least = np.zeros((len(kinds), len(feeds), SHAPES), np.int64)
    wholes = np.zeros((len(kinds), SHAPES), np.int64)
    worth = np.zeros((len(kinds), ONE + 1, SHAPES), np.int64)
    devices = sum(it.count * max(1, it.wholes) * it.share for kind in kinds for it in families[kind].values())
    for k, kind in enumerate(kinds):
        # A little under the mean, so that a host is not marked down for being only just in balance.
        rates[k] = [min(UNLIMITED, asked[name] * ONE // devices * 8 // 9) for name in feeds]
        kept = sorted(families[kind].values(), key=lambda family: -family.count)[:SHAPES]
        for at, family in enumerate(kept):
            # Half the mean, as the smaller requests of a family can still run there.
            least[k, :, at] = [min(UNLIMITED, family.feeds.get(name, 0) // family.count // 2) for name in feeds]
            wholes[k, at] = min(family.wholes, MOST_IDLE)
            weight = family.count * FULL_WEIGHT // sum(other.count for other in kept)
            worth[k, :, at] = np.arange(ONE + 1) // family.share * family.share * weight
    is_enough = wholes[:, None] <= np.arange(MOST_IDLE + 1)[:, None]
    return WorkloadModel(
        kinds=np.array([types.columns[kind] for kind in kinds], np.int64),
        feeds=np.array([types.columns[name] for name in feeds], np.int64),
        rates=rates,
        least=least,
        with_idle=np.ascontiguousarray(is_enough @ (1 << np.arange(SHAPES))),
        worth=np.ascontiguousarray(worth.reshape(len(kinds), ONE + 1, SHAPES // 4, 4) @ _SUBSETS, np.int32),
        appraisals=np.full((hosts, len(kinds)), -1, APPRAISAL),
    )


def _gather(
    common: list[tuple[Demand, int]], types: ResourceTypes, capacity: Tally
) -> tuple[dict[str, dict[tuple[int, int], _Family]], Tally]:
    """The families by kind of device, and the sum of what all requests ask of other types."""
    families: dict[str, dict[tuple[int, int], _Family]] = {}
    asked: Tally = {}
    for demand, count in common:
        slots, feeds = slots_of(demand, types), dict[str, int]()
        for slot in slots:
            plain = {name: amount for name, amount in slot.asks.items() if not types[name].device}
            add_to(feeds, plain, slot.count * count)
        add_to(asked, feeds)
        for slot in slots:
            if not slot.device:
                continue
            shares = (
                amount * capacity.get(slot.device, 0) // capacity[name] if name != slot.device else amount
                for name, amount in slot.asks.items()
                if types[name].device and (name == slot.device or name in capacity)
            )
            share, wholes = max(1, min(ONE, max(shares, default=0))), slot.count if slot.whole else 0
            family = families.setdefault(slot.device, {}).setdefault((wholes, share), _Family(wholes, share))
            family.count += count
            add_to(family.feeds, feeds)
    return families, asked
