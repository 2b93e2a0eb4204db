"""Records that a careless producer may write, as (value, headers)."""

import json


def event(identifier, data='{"name": "nobody"}', kind="allocation.release"):
    attributes = json.dumps({"specversion": "1.0", "id": identifier, "source": "/odd", "type": f"allotter.{kind}"})
    return f'{attributes[:-1]}, "time": "1999-01-01T00:00:00Z", "offset": 99, "data": {data}}}'.encode()


def binary_mode(identifier, kind="allocation.request"):
    attributes = {"specversion": "1.0", "id": identifier, "source": "/odd", "type": f"allotter.{kind}"}
    return [(f"ce_{name}", text.encode()) for name, text in attributes.items()]


ODD_RECORDS = {
    "null value": (None, []),
    "empty value": (b"", []),
    "broken JSON": (b'{"specversion": "1.0",\n"id', []),
    "not UTF-8": (b"\xff\xfe\x00", []),
    "not an object": (b"[1, 2]", []),
    "missing id": (b'{"specversion": "1.0", "source": "/odd", "type": "allotter.clock.tick"}', []),
    "only type and data": (b'{"type": "allotter.clock.tick", "data": {}}', []),
    "a decision": (b'{"causeoffset": "1"}', []),
    "its own time and offset": (event("own"), []),
    "a key twice": (event("twice", '{"name": "a", "name": "b"}'), []),
    "an infinite number": (event("huge", '{"name": "a", "lease": 1e999}', "allocation.request"), []),
    "a long integer": (event("long", f'{{"name": "long", "metadata": {{"n": {10**30}}}}}', "allocation.request"), []),
    "line separators": (event("a\u2028b\x85", '{"name": "a\\r\\nb"}'), []),
    "binary mode": (b'{"name": "binary", "resources": {"cpu": 1}}', binary_mode("b1")),
    "binary mode, no data": (None, binary_mode("b2", "clock.tick")),
    "binary mode, broken data": (b"{", binary_mode("b3")),
    "binary mode, deep data": (b"[" * 201 + b"]" * 201, binary_mode("b4")),
    "binary mode, bad header": (b"{}", [("ce_type", b"\xff"), ("ce_id", None)]),
}
