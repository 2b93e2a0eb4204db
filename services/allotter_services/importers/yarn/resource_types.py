"""YARN's resource types, and amounts in their units."""

import re
from fractions import Fraction

from allotter.amounts import UNITS
from allotter_services.importers.conversion import Conversion, canonical
from allotter_services.importers.sources import BadSource
from allotter_services.importers.yarn.properties import Properties, Property

NUMBER = r"\d{1,30}(?:\.\d{0,30})?|\.\d{1,30}"

_LIST = "yarn.resource-types"
_FACTORS = {
    "": Fraction(1),
    **{unit: Fraction(1, 1000**power) for power, unit in enumerate("munp", 1)},
    **{unit: Fraction(factor) for unit, factor in UNITS.items() if not unit.startswith("E")},
}
_TOO_FINE = ("u", "n", "p")  # finer than the thousandths that a type with no unit is held in
_BUILT_IN = {"memory-mb": "Mi", "memory": "Mi", "vcores": ""}
_AMOUNT = re.compile(rf"({NUMBER})\s*([A-Za-z]*)", re.A)
_NAME = re.compile(r"(?:[a-zA-Z0-9](?:[a-zA-Z0-9.-]*[a-zA-Z0-9])?/)?[a-zA-Z][\w.-]*", re.A)
_REQUEST_BOUND = re.compile(r"yarn\.(resource-types\..+|scheduler)\.(min|max)imum-allocation(-mb|-vcores)?")


class ResourceTypes:
    """The types that YARN is given. `names` holds allotter's name for each."""

    def __init__(self, properties: Properties, conversion: Conversion) -> None:
        self._conversion = conversion
        self._units = dict(_BUILT_IN)  # by YARN's name
        self._listed = properties.get(_LIST)
        self._calculator = properties.get("yarn.scheduler.capacity.resource-calculator")
        self.names = ["memory", "cpu"]
        if self._listed:
            conversion.configure(self._listed, resource_types={})
            for name in self._listed.items():
                if name in self._units:
                    raise BadSource(self._listed, f"{name} is {'built in' if name in _BUILT_IN else 'listed twice'}")
                self._declare(self._listed, name, _unit_of(name, properties.get(f"{_LIST}.{name}.units")))
        else:
            self.names.append("gpu")  # the list may be in a file not given, and a percentage must still bind GPUs
        for setting in properties.values():
            if _REQUEST_BOUND.fullmatch(setting.name):
                conversion.warn(setting, "has no equivalent: requests are neither bounded nor rounded pool-wide")

    @property
    def counted(self) -> list[str]:
        """The types that the scheduler compares."""
        counts_all = self._calculator and not self._calculator.value.endswith("DefaultResourceCalculator")
        return self.names if counts_all else ["memory"]

    def resolve(self, setting: Property, name: str) -> str:
        """allotter's name for a type in use. One that YARN would skip as undeclared is kept."""
        if name not in self._units:
            if self._listed or not name.startswith("yarn.io/"):
                self._conversion.warn(
                    setting, f"{name} is not listed in {_LIST}, so YARN skips it; it is kept, as {canonical(name)}"
                )
            self._declare(setting, name, "")
        return canonical(name)

    def amount(self, setting: Property, name: str, text: str, *, bare_is_base_units: bool = False) -> Fraction:
        """An amount of a resolved type, in the unit that allotter gives that type."""
        match = _AMOUNT.fullmatch(text)
        if not match or match[2] not in _FACTORS:
            raise BadSource(setting, f"{text!r:.60} is not a number with one of the units {' '.join(_FACTORS).strip()}")
        own_unit = self._units[name]
        allotter_unit = self._conversion.type_of(canonical(name)).unit or (own_unit if own_unit in _TOO_FINE else "")
        unit = match[2] or own_unit or allotter_unit
        if bare_is_base_units and not match[2] and own_unit and name not in _BUILT_IN:
            self._conversion.note(setting, f"has no unit, so as in YARN it is base units, not {own_unit}")
            unit = ""
        return Fraction(match[1]) * _FACTORS[unit] / _FACTORS[allotter_unit]

    def _declare(self, setting: Property, name: str, unit: str) -> None:
        if not _NAME.fullmatch(name):
            raise BadSource(setting, f"{name!r:.60} is not a valid name for a resource type")
        if unit in _TOO_FINE:
            self._conversion.note(setting, f"{name} is counted in its unit, {unit}: write its amounts with no suffix")
        self._units[name] = unit
        ours = self._conversion.declare(setting, name, **({"unit": unit} if unit in UNITS else {}))
        if ours not in self.names:
            self.names.append(ours)


def _unit_of(name: str, units: Property | None) -> str:
    if units is None:
        return ""
    if units.value not in _FACTORS:
        raise BadSource(units, f"is not one of the units {' '.join(_FACTORS).strip()}")
    if units.value and name in ("yarn.io/gpu", "yarn.io/fpga"):
        raise BadSource(units, f"{name} counts devices, and takes no unit")
    return units.value
