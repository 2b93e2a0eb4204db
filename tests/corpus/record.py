"""Records what the present engine decides on the corpus: `python -m tests.corpus.record`, after raising VERSION."""

import gzip
import json
import sys
from hashlib import blake2b
from pathlib import Path

from allotter.envelope import Envelope, decode_decision, encode
from allotter.times import parse_time
from allotter_services.codec.engine import Engine
from allotter_services.core.engine import VERSION

COMMANDS, RECORDED = Path(__file__).with_name("commands.jsonl.gz"), Path(__file__).with_name("recorded.json")
BATCH = 100  # commands to a digest


def without_messages(value):
    """Sentences may be reworded under one engine."""
    if isinstance(value, dict):
        return {key: without_messages(it) for key, it in value.items() if key != "message"}
    return list(map(without_messages, value)) if isinstance(value, list) else value


def decisions_by_command():
    engine = Engine("corpus")
    for offset, event in enumerate(map(json.loads, gzip.decompress(COMMANDS.read_bytes()).splitlines())):
        command = Envelope(
            offset, parse_time(event["time"]), event["source"], event["id"], event["type"], event["data"]
        )
        yield [decode_decision(encode(decision)) for decision in engine.decide(command)]


def digests(decided):
    batches = (without_messages(decided[at : at + BATCH]) for at in range(0, len(decided), BATCH))
    return [blake2b(json.dumps(it, sort_keys=True).encode(), digest_size=8).hexdigest() for it in batches]


if __name__ == "__main__":
    if RECORDED.exists() and json.loads(RECORDED.read_text())["engine"] == VERSION:
        sys.exit(f"engine {VERSION} is already recorded: if what is decided has changed, raise VERSION")
    record = {"engine": VERSION, "digests": digests(list(decisions_by_command()))}
    RECORDED.write_text(json.dumps(record, indent=1) + "\n")
