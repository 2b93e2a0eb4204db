"""What is decided changes only with `engine`. The corpus is 6,400 commands of every type on 200 contended hosts."""

import gzip
import json

from allotter.commands.parsing import COMMANDS as MODELS
from allotter_services.core.engine import VERSION
from tests.corpus.record import BATCH, COMMANDS, RECORDED, decisions_by_command, digests


def test_the_engine_decides_as_it_did_when_it_was_recorded():
    recorded = json.loads(RECORDED.read_text())
    assert recorded["engine"] == VERSION, "record the new engine: python -m tests.corpus.record"
    pairs = zip(digests(list(decisions_by_command())), recorded["digests"], strict=True)
    changed = [at * BATCH for at, (now, then) in enumerate(pairs) if now != then]
    assert not changed, f"decisions differ within {BATCH} commands of offset {changed[0]}, so VERSION must rise"


def test_the_corpus_has_every_type_of_command():
    assert {json.loads(line)["type"] for line in gzip.decompress(COMMANDS.read_bytes()).splitlines()} >= MODELS.keys()
