"""Most reports repeat the last one word for word. Those are accepted without being read again."""

import marshal
from hashlib import blake2b
from typing import Any, cast

from allotter.commands import UpdateInventory, parse_command
from allotter_services.core.handlers.inventory import update_inventory, was_programmed
from allotter_services.core.model import events
from allotter_services.core.state.hosts import Host, Wording
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.recorder import Recorder


def take_report(data: object, recorder: Recorder) -> None:
    ledger, fields = recorder.ledger, data if isinstance(data, dict) else {}
    name, generation, digest = fields.get("name"), fields.get("generation"), _digest(fields)
    host = ledger.hosts.get(name) if isinstance(name, str) else None
    if host and host.wording and _means_the_same(ledger, host, host.wording, digest) and _is_no_news(host, generation):
        source = None if host.source == recorder.source else recorder.source
        recorder.emit(events.Reported(host.name, generation, host.wording.ttl, source, None), is_reply=True)
        return
    command = cast(UpdateInventory, parse_command(UpdateInventory.TYPE, data))
    update_inventory(command, recorder)
    host = ledger.hosts[command.name]
    # Where a static reservation lies depends on what runs there.
    host.wording = None if host.static_reservations else Wording(digest, ledger.types, host.report, host.ttl)


def _digest(fields: dict[str, Any]) -> bytes:
    """Unlike JSON, this version of marshal tells every value from every other."""
    return blake2b(marshal.dumps(fields | {"generation": None}, 2), digest_size=16).digest()


def _means_the_same(ledger: Ledger, host: Host, wording: Wording, digest: bytes) -> bool:
    is_current = wording.report is host.report and wording.types is ledger.types
    return is_current and wording.digest == digest and len(host.report) <= ledger.policy.largest_data


def _is_no_news(host: Host, generation: object) -> bool:
    if host.silent or generation is None:
        return not host.silent
    if type(generation) is not int or not (host.generation or 0) <= generation < 2**63:
        return False
    return generation == host.generation or not was_programmed(host)
