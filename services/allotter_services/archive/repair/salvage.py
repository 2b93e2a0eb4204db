"""Sorts a damaged log into a backup of what can be trusted, and a file of what cannot. It changes nothing in Kafka."""

import asyncio
from typing import BinaryIO

from msgspec.json import decode

from allotter import kafka
from allotter.archive.formats import Command
from allotter.decisions import GRANTED, Decision
from allotter.envelope import decode_decision, encode, read_record
from allotter.files import export_record
from allotter.settings import Settings
from allotter_services.archive.backup_file import BackupWriter, Base
from allotter_services.archive.repair.commands import CommandSorter
from allotter_services.archive.repair.findings import Findings
from allotter_services.archive.repair.sources import Sources
from allotter_services.archive.repair.trusting import Trusted, as_decision, find_trusted
from allotter_services.codec import checkpoints
from allotter_services.codec.engine import Engine
from allotter_services.history import blocking
from allotter_services.history.pool_log import PoolLog
from allotter_services.recovery.errors import LogLost
from allotter_services.recovery.packing import pack
from allotter_services.recovery.snapshots import find_start


def salvage(settings: Settings, backup: BinaryIO, aside: BinaryIO) -> Findings:
    findings, topics, writer = Findings(), settings.topics(), BackupWriter(backup)
    sources = Sources(settings, findings)
    trusted = find_trusted(sources, findings)
    findings.ledger = trusted.ledger

    def set_command_aside(it: Command) -> None:
        aside.write(export_record(settings.pool, it.value, it.headers, it.offset, it.time) + b"\n")

    def set_decision_aside(value: bytes) -> None:
        aside.write(value.replace(b"\n", b" ") + b"\n")
        _count_set_aside(as_decision(value), findings)

    with PoolLog(settings) as log:
        beginning = blocking.run(_check_bounds(settings, findings))
        commands = CommandSorter(
            log.command_records(beginning), beginning, sources.archive, findings, set_command_aside
        )
        due, offset = trusted.ids.start, None
        for value in sources.decisions():
            if due in trusted.ids and (decision := as_decision(value)) and int(decision["id"]) == due:
                due += 1
                writer.add_decision(value)
                if offset != (offset := decision["causeoffset"]):
                    writer.add_command(commands.cause_of(decision))
            else:
                set_decision_aside(value)
        for record in sources.misplaced(topics.decisions):
            set_decision_aside(record.value or b"")
        others = (
            Command(it.offset, it.timestamp, it.value, list(it.headers)) for it in sources.misplaced(topics.commands)
        )
        first_undecided = None
        for command in commands.undecided(others):
            writer.add_command(command)
            first_undecided = first_undecided or command
    if trusted.unfinished and not _is_completed_by(first_undecided, trusted, settings.pool):
        start = trusted.unfinished[0]["id"]
        findings.note("unfinished", f"the log ends within a command that does not give decision {start} on again")
    writer.add_state(pack(trusted.ledger))
    segments = sources.agreed.count if sources.agreed else 0
    writer.finish(settings.pool, Base(trusted.ids.start, commands.start, segments))
    return findings


def _count_set_aside(decision: Decision | None, findings: Findings) -> None:
    findings.decisions_set_aside += 1
    ledger = findings.ledger
    is_grant = decision and decision["type"] == GRANTED and int(decision["id"]) > ledger.sequence
    if decision and is_grant and decision["subject"] not in ledger.allocations:
        findings.grants_set_aside.append(decision["subject"])


def _is_completed_by(command: Command | None, trusted: Trusted, pool: str) -> bool:
    """As the next owner would complete it, which is no fault."""
    if command is None:
        return False
    engine = Engine(pool, checkpoints.load(decode(encode(row)) for row in checkpoints.dump(trusted.ledger)))
    decisions = engine.decide(read_record(command.value, command.headers, command.offset, command.time))
    return [decode_decision(encode(it)) for it in decisions[: len(trusted.unfinished)]] == trusted.unfinished


async def _check_bounds(settings: Settings, findings: Findings) -> int:
    """Notes what stops a pool though no record is amiss. Returns the offset at which the commands begin."""
    try:
        await find_start(settings, None, lambda *_: asyncio.sleep(0))
    except LogLost as error:
        findings.note("start", str(error))
    async with kafka.open_reader(settings, settings.topics().commands, fetch_max_wait_ms=10) as reader:
        if (end := await reader.end()) <= findings.ledger.offset:
            findings.note(
                "lost", f"the commands end at offset {end}, but those up to {findings.ledger.offset} are decided"
            )
        return await reader.beginning()
