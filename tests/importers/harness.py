"""Runs an importer on text, and its commands through the real rules."""

import importlib
import itertools
import json

from allotter.envelope import Envelope
from allotter_services.codec.engine import Engine
from allotter_services.core.state.audit import audit
from allotter_services.importers.conversion import Conversion
from allotter_services.importers.sources import Source


def imported(kind, *contents, host="h"):
    """Each content is text, a `Source`, or a value to write as JSON. Files are named file1, file2 and so on."""
    conversion = Conversion(host)
    sources = [_source(f"file{number}", content) for number, content in enumerate(contents, 1)]
    importlib.import_module(f"allotter_services.importers.{kind}").convert(sources, conversion)
    return conversion


def _source(name, content):
    if isinstance(content, Source):
        return content
    return Source(name, (content if isinstance(content, str) else json.dumps(content, indent=1)).encode())


def data_of(conversion, kind):
    return [event["data"] for event in conversion.events() if event["type"] == f"allotter.{kind}"]


def configured(conversion, section):
    (configuration,) = data_of(conversion, "pool.configure")
    return configuration[section]


class Pool:
    """A pool that has accepted every command of an import."""

    def __init__(self, conversion):
        self._engine = Engine("test")
        self._offsets = itertools.count()
        self.decisions = []
        for event in conversion.events():
            self.send(event["type"].removeprefix("allotter."), **event["data"])
        assert audit(self._engine.ledger) == []

    def send(self, kind, **data):
        offset = next(self._offsets)
        as_sent = json.loads(json.dumps(data))
        decisions = self._engine.decide(Envelope(offset, 0, "/test", str(offset), f"allotter.{kind}", as_sent))
        assert not [one["data"] for one in decisions if one["type"].endswith((".rejected", ".revoked"))]
        self.decisions += decisions
        return next(decision for decision in decisions if decision.get("reply"))

    def with_host(self, name="h", **fields):
        self.send("inventory.update", name=name, **fields)
        return self

    def claims(self, **request):
        """The claims of a request that is granted, and stays so; None if it is denied."""
        reply = self.send("allocation.request", name=f"request-{len(self.decisions)}", wait=False, **request)
        return reply["data"]["members"][0]["claims"] if reply["type"].endswith(".granted") else None

    def grants(self, **request):
        """How many copies of a request are granted before one is denied."""
        return next(count for count in range(1000) if not self.claims(**request))
