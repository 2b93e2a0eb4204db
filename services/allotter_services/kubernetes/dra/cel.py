"""The CEL selectors of device classes and claims. The API server has checked their types and their cost."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_lists, ext_optional, ext_strings

from allotter_services.kubernetes.dra import cel_values as values
from allotter_services.kubernetes.dra.objects import ListedDevice
from allotter_services.kubernetes.errors import Unschedulable

_BOOL, _INT, _TEXT, _VALUE = cel.Type.BOOL, cel.Type.INT, cel.Type.STRING, cel.Type.BYTES
_Function = tuple[str, list[cel.Type], cel.Type, Callable[..., Any]]

_FUNCTIONS: list[_Function] = [
    ("quantity", [_TEXT], _VALUE, values.quantity),
    ("isQuantity", [_TEXT], _BOOL, values.accepts(values.quantity)),
    ("semver", [_TEXT], _VALUE, values.semver),
    ("semver", [_TEXT, _BOOL], _VALUE, values.semver),
    ("isSemver", [_TEXT], _BOOL, values.accepts(values.semver)),
    ("isSemver", [_TEXT, _BOOL], _BOOL, values.accepts(values.semver)),
]
_METHODS: list[_Function] = [
    ("compareTo", [_VALUE, _VALUE], _INT, values.compare),
    ("isGreaterThan", [_VALUE, _VALUE], _BOOL, lambda a, b: values.compare(a, b) > 0),
    ("isLessThan", [_VALUE, _VALUE], _BOOL, lambda a, b: values.compare(a, b) < 0),
    ("isInteger", [_VALUE], _BOOL, values.is_integer),
    ("asInteger", [_VALUE], _INT, values.as_integer),
    ("asApproximateFloat", [_VALUE], cel.Type.DOUBLE, lambda a: float(values.number_of(a))),
    ("add", [_VALUE, _VALUE], _VALUE, values.add),
    ("add", [_VALUE, _INT], _VALUE, values.add),
    ("sub", [_VALUE, _VALUE], _VALUE, values.subtract),
    ("sub", [_VALUE, _INT], _VALUE, values.subtract),
    ("major", [_VALUE], _INT, lambda a: values.precedence(a)[0][0]),
    ("minor", [_VALUE], _INT, lambda a: values.precedence(a)[0][1]),
    ("patch", [_VALUE], _INT, lambda a: values.precedence(a)[0][2]),
]
# In Kubernetes a domain that the device lacks is an empty map, and not an error.
_DOMAIN = re.compile(r"""(\bdevice\s*\.\s*(?:attributes|capacity))\s*\[\s*("[\w.-]*"|'[\w.-]*')\s*\]""")


def variables_of(driver: str, device: ListedDevice) -> dict[str, Any]:
    """A name with no domain is in the driver's."""
    fields: dict[str, Any] = {"driver": driver, "attributes": {}, "capacity": {}, "allowMultipleAllocations": False}
    for part, entries in (("attributes", device.attributes), ("capacity", device.capacity)):
        for qualified, entry in entries.items():
            domain, _, name = qualified.rpartition("/")
            fields[part].setdefault(domain or driver, {})[name] = _value(entry)
    return {"device": fields}


def selects(expression: str, variables: dict[str, Any]) -> bool:
    result = _compiled(expression).eval(data=variables)
    if result.type() != _BOOL:
        cause = result.value() if result.type() == cel.Type.ERROR else "it gives no boolean"
        raise Unschedulable(f"the device selector {expression!r:.200} fails: {cause}")
    return bool(result.value())


def _value(entry: dict[str, Any]) -> object:
    if "value" in entry:
        return values.quantity(entry["value"])
    return values.semver(entry["version"]) if "version" in entry else next(iter(entry.values()), None)


@lru_cache(maxsize=1024)
def _compiled(expression: str) -> cel.Expression:
    try:
        return _environment().compile(_DOMAIN.sub(r"\1[?\2].orValue(dyn({}))", expression))
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise Unschedulable(f"allotter cannot evaluate the device selector {expression!r:.200}: {cause}") from None


@cache
def _environment() -> cel.Env:
    overloads: dict[str, list[cel.Overload]] = {}
    for is_method, functions in ((False, _FUNCTIONS), (True, _METHODS)):
        for name, parameters, result, function in functions:
            overload = cel.Overload(f"{name}{len(overloads.get(name, ()))}", result, parameters, is_method, function)
            overloads.setdefault(name, []).append(overload)
    return cel.NewEnv(
        variables={"device": cel.Type.DYN},
        functions=[cel.FunctionDecl(name, each) for name, each in overloads.items()],
        extensions=[
            ext_bindings.ExtBindings(),
            ext_lists.ExtLists(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
    )
