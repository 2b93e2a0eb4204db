"""A pool's configuration, and changes to a pool, for people to read and edit."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import yaml
from msgspec.json import encode

from allotter.amounts import to_held
from allotter.times import parse_duration
from allotter_services.applying.plans import Change, Data, differing
from allotter_services.cli.spelling import Types, amount_text, paths_text, span_text

_OF_AMOUNTS = ("guarantee", "limit", "user_limit", "resources")
_DURATIONS = ("grace", "hold_after", "hold_limit", "half_life", "max_wait", "lease", "duration", "max_duration", "ttl")
_OF_NAMES = ("resource_types", "queues", "profiles", "functions", "providers", "reservations")
_LEFT_AS_GIVEN = ("metadata", "labels")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_float(self, data: float) -> yaml.ScalarNode:
        digits = format(Decimal(repr(data)), "f")  # files of commands take few exponents for numbers
        return self.represent_scalar("tag:yaml.org,2002:float", digits if "." in digits else f"{digits}.0")

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = '"' if not data.isprintable() or data.startswith("-.") else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(float, _Dumper.represent_float)
_Dumper.add_representer(str, _Dumper.represent_str)


def as_yaml(document: object) -> str:
    is_plain = encode(document).decode().isprintable()
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=is_plain)


def spelt(value: Any, types: Types, field: str = "") -> Any:
    """With `32Gi` for 32768 and `2h` for 7200, wherever that is exact. `field` is the one that holds the value."""
    if isinstance(value, list):
        return [spelt(item, types) for item in value]
    if field in _DURATIONS and isinstance(value, int) and parse_duration(span_text(value)) == parse_duration(value):
        return span_text(value)
    if not isinstance(value, dict) or field in _LEFT_AS_GIVEN:
        return value
    if field in _OF_AMOUNTS:
        return {name: _amount(name, amount, types) for name, amount in value.items()}
    return {key: spelt(item, types, "" if field in _OF_NAMES else key) for key, item in value.items()}


def change_lines(change: Change, types: Types) -> Iterator[str]:
    yield f"{'+' if change.before is None else '-' if change.after is None else '~'} {change.kind} {change.name}"
    if change.before is None and change.kind == "host":
        yield from (f"    {line}" for line in _new_host_lines(spelt(change.after, types)))
    elif change.after is not None:
        before, after = (dict(_leaves(spelt(fields or {}, types))) for fields in (change.before, change.after))
        for path in differing(before, after):
            was = "" if change.before is None else f"{before.get(path, 'none')} -> "
            yield f"    {path}: {was}{after.get(path, 'none')}"
    yield from (f"    ! {loss}" for loss in change.losses)


def fields_text(fields: Data, types: Types) -> str:
    return " ".join(f"{path}={value}" for path, value in _leaves(spelt(fields, types)))


def _amount(name: str, amount: Any, types: Types) -> Any:
    unit = types.get(name, {}).get("unit")
    if not (unit and amount and isinstance(amount, int | float)):
        return amount
    text = amount_text(name, amount, types)
    return text if to_held(text, unit, round_up=True) == to_held(amount, unit, round_up=True) else amount


def _new_host_lines(host: Data) -> Iterator[str]:
    """Devices that are alike share a line."""
    alike: dict[str, list[str]] = {}
    for path, provider in host["providers"].items():
        fields = provider["resources"] | {key: value for key, value in provider.items() if key != "resources"}
        alike.setdefault(" ".join(f"{key}={value}" for key, value in _leaves(fields)), []).append(path)
    yield from (f"{', '.join(paths_text(paths))}: {text}" for text, paths in alike.items() if text)
    yield from (f"{path}: {value}" for path, value in _leaves({**host, "providers": {}}))


def _leaves(fields: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            is_implied = key == "providers" or (key == "resources" and above)
            yield from _leaves(value, above if is_implied else f"{above}{key}.")
        elif value != []:
            yield above + key, value if isinstance(value, str) else encode(value).decode()
