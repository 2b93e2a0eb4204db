"""Kubernetes' resources under the names of a pool's types, as integers: bytes, or else thousandths."""

from collections import Counter
from collections.abc import Mapping

from allotter.amounts import THOUSANDTHS, UNITS, from_number, round_held, to_number
from allotter_services.importers.kubernetes.amounts import type_name

Amounts = Counter[str]

ONE = THOUSANDTHS


def is_in_bytes(kind: str) -> bool:
    return kind in ("memory", "disk") or kind.startswith("hugepages-")


def held(thousandths: Mapping[str, int], *, round_up: bool) -> Amounts:
    amounts = Amounts()
    for resource, amount in thousandths.items():
        if is_in_bytes(kind := type_name(resource)):
            amount = round_held(-(-amount // ONE) if round_up else amount // ONE, UNITS["Mi"], round_up=round_up)
        amounts[kind] += amount
    return +amounts


def written(amounts: Mapping[str, int]) -> dict[str, int | float]:
    return {kind: to_number(amount, _scale(kind)) for kind, amount in sorted(amounts.items())}


def read(kind: str, number: float) -> int:
    return from_number(number, _scale(kind))


def _scale(kind: str) -> int:
    return UNITS["Mi"] if is_in_bytes(kind) else ONE
