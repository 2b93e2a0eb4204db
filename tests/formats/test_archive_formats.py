"""Every version of an archive and a backup stays readable. The samples are never written again.

Each zip file holds an archive, and the exported log that it and the backup were made from.
"""

import shutil
from itertools import chain
from pathlib import Path

import pytest
from msgspec.structs import replace

from allotter.archive import Archive
from allotter.archive.formats import FORMAT, unseal
from allotter.archive.head import Proposal
from allotter.envelope import decode_decision, read_record
from allotter.files import read_entries, read_envelopes
from allotter_services.archive import backup_file
from allotter_services.archive.states import state_after
from allotter_services.history import name_index
from allotter_services.history.names import names_in
from allotter_services.history.past import Moment, describe_state, ledger_at
from allotter_services.recovery import checkpoints
from allotter_services.recovery.packing import unpack


@pytest.fixture(params=range(1, max(FORMAT, backup_file.FORMAT) + 1))
def folder(request, tmp_path):
    shutil.copytree(Path(__file__).with_name("archive") / str(request.param), tmp_path, dirs_exist_ok=True)
    shutil.unpack_archive(tmp_path / "archive.zip", tmp_path)
    return tmp_path


@pytest.fixture
def archive(folder):
    return Archive(replace(unseal((folder / "head.json").read_bytes(), Proposal).head, url=str(folder)))


def decisions_in(folder):
    return (folder / "decisions.jsonl").read_bytes().splitlines()


def segments(archive):
    return [archive.segment(number) for number in range(1, archive.count + 1)]


def assert_are_the_commands(folder, commands):
    recorded = [envelope for _, envelope in read_envelopes(read_entries(folder / "commands.jsonl"))]
    assert [read_record(it.value, it.headers, it.offset, it.time) for it in commands] == recorded


def state_at(folder, sequence):
    return describe_state(ledger_at(map(decode_decision, decisions_in(folder)), Moment(sequence)))


def test_the_backup_has_the_log(folder):
    with (folder / "backup").open("rb") as file:
        backup = backup_file.Backup(file, "backup")
        assert list(chain(*backup.decisions("default"))) == decisions_in(folder)
        assert_are_the_commands(folder, chain(*backup.commands()))


def test_the_segments_have_the_log(folder, archive):
    assert list(chain(*map(archive.decisions, segments(archive)))) == decisions_in(folder)
    starts = [0, *(segment.offset + 1 for segment in segments(archive)[:-1])]
    assert_are_the_commands(folder, chain(*map(archive.commands_from, starts)))


def test_each_checkpoint_has_the_state_of_its_decision(folder, archive):
    ledgers = [unpack(*checkpoints.read(archive, it)) for it in checkpoints.newest_first(archive, full=False)]

    assert len(ledgers) > 1
    for ledger in (*ledgers, state_after(archive)):
        assert describe_state(ledger) == state_at(folder, ledger.sequence)


def test_the_index_finds_every_name(archive):
    places = {}
    for segment in segments(archive):
        for name in set().union(*(names_in(decode_decision(value)) for value in archive.decisions(segment))):
            places.setdefault(name, []).append(segment.number)

    assert archive.count > 16
    assert {name: name_index.segments_with(archive, name) for name in places} == places
