"""Kubernetes' resources as allotter's types."""

from fractions import Fraction

from allotter.amounts import THOUSANDTHS, UNITS, round_held
from allotter_services.importers.conversion import Conversion, Data, canonical, number

Amounts = dict[str, Fraction]  # by allotter's type, in its unit


def type_name(resource: str) -> str:
    return "disk" if resource == "ephemeral-storage" else canonical(resource)


def converted(place: object, thousandths: dict[str, int], conversion: Conversion, *, round_up: bool) -> Amounts:
    amounts = {}
    for resource, held in sorted(thousandths.items()):
        unit = {"unit": "Mi"} if resource.startswith("hugepages-") else {}
        name = conversion.declare(place, type_name(resource), **unit)
        amounts[name] = Fraction(held, THOUSANDTHS)
        if own_unit := conversion.type_of(name).unit:
            amounts[name] = Fraction(round_held(amounts[name], UNITS[own_unit], round_up=round_up), UNITS[own_unit])
    return amounts


def written(amounts: Amounts) -> Data:
    return {name: number(amount) for name, amount in amounts.items()}
