"""The schemas as they were released, and whether the present ones break them.

At a release, record the present ones:  python -m tests.schemas.released
"""

import json
from pathlib import Path

from allotter.reasons import REASON_CODES
from allotter_services.schemas.events import command_schemas, decision_schemas

BASELINE = Path(__file__).with_name("released.jsonl")
_PROSE = {"$schema", "title", "description", "definitions"}
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def present():
    """The two envelopes, each event's data and each shared definition, without prose, and the reason codes."""
    entries = {"reason codes": sorted(REASON_CODES)}
    for side, schemas in (("command", command_schemas()), ("decision", decision_schemas())):
        for schema in schemas.values():
            attributes = dict(schema["properties"])
            entries[f"{side} {attributes.pop('type')['const']}"] = _bare(attributes.pop("data"))
            entries.setdefault(f"{side} envelope", _bare({"properties": attributes, "required": schema["required"]}))
            for name, definition in schema.get("definitions", {}).items():
                assert entries.setdefault(f"#/definitions/{name}", _bare(definition)) == _bare(definition), name
    return entries


def released():
    return dict(map(json.loads, BASELINE.read_text().splitlines()))


def breaks(old, new):
    """What would fail a producer or a reader that was written against `old`."""
    faults = [f"the reason code {code} is gone" for code in old["reason codes"] if code not in new["reason codes"]]
    for name in old:
        if name.startswith(("command ", "decision ")):
            comparison = _Comparison(old, new, is_command=name.startswith("command "))
            faults += comparison.faults(old[name], new[name], name) if name in new else [f"{name} is gone"]
    return faults


class _Comparison:
    """A command's schema may only widen, and a decision's only narrow. Neither may lose a field."""

    def __init__(self, old, new, is_command):
        self.old, self.new, self.is_command = old, new, is_command

    def faults(self, old, new, path, within=()):
        if "$ref" in old or "$ref" in new:
            pair = (old.get("$ref"), new.get("$ref"))
            if pair in within:
                return []
            return self.faults(self.old.get(pair[0], old), self.new.get(pair[1], new), path, (*within, pair))
        if self.is_command and old.get("default") != new.get("default"):
            return [f"{path}: its default changed"]
        if "anyOf" in old or "anyOf" in new:
            return self._branch_faults(_branches(old), _branches(new), path, within)
        narrow, wide = (old, new) if self.is_command else (new, old)
        faults = [f"{path}: its {keyword} changed" for keyword in _exceeded(narrow, wide)]
        for field, schema in old.get("properties", {}).items():
            now = new.get("properties", {}).get(field)
            faults += (
                [f"{path}.{field} is gone"] if now is None else self.faults(schema, now, f"{path}.{field}", within)
            )
        for keyword in ("items", "propertyNames", "additionalProperties"):
            before, now = (schema.get(keyword, True) for schema in (old, new))
            if isinstance(before, dict) or isinstance(now, dict):
                before, now = (part if isinstance(part, dict) else {} for part in (before, now))
                faults += self.faults(before, now, f"{path}.*", within)
        return faults

    def _branch_faults(self, olds, news, path, within):
        """Each branch of the narrower side needs a branch of the wider side that takes it."""
        table = [[self.faults(old, new, path, within) for new in news] for old in olds]
        rows = table if self.is_command else zip(*table, strict=True)
        return [
            fault for row in rows for fault in min(row, key=lambda faults: ("type changed" in str(faults), len(faults)))
        ]


def _branches(schema):
    return schema.get("anyOf") or [{keyword: value for keyword, value in schema.items() if keyword != "default"}]


def _exceeded(narrow, wide):
    """The keywords of `wide` that some value of `narrow` fails."""
    if (
        "type" in wide
        and narrow.get("type") != wide["type"]
        and (narrow.get("type"), wide["type"]) != ("integer", "number")
    ):
        return ["type"]
    failed = [key for key in _LOWER if key in wide and narrow.get(key, float("-inf")) < wide[key]]
    failed += [key for key in _UPPER if key in wide and narrow.get(key, float("inf")) > wide[key]]
    failed += [key for key in ("const", "pattern", "format") if key in wide and narrow.get(key) != wide[key]]
    if "enum" in wide and not set(narrow.get("enum", [None])) <= set(wide["enum"]):
        failed.append("enum")
    if not set(wide.get("required", ())) <= set(narrow.get("required", ())):
        failed.append("required")
    return failed


def _bare(schema):
    if isinstance(schema, list):
        return [_bare(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        keyword: {field: _bare(part) for field, part in value.items()} if keyword == "properties" else _bare(value)
        for keyword, value in schema.items()
        if keyword not in _PROSE
    }


if __name__ == "__main__":
    BASELINE.write_text("".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in sorted(present().items())))
