"""Gives each trusted decision its command, and puts the commands that are not decided after the last of those."""

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from itertools import chain

from msgspec.structs import replace

from allotter.archive import Archive
from allotter.archive.formats import Command
from allotter.decisions import Decision
from allotter.envelope import encode
from allotter.times import parse_time
from allotter_services.archive.checks import is_cause
from allotter_services.archive.repair.findings import Findings
from allotter_services.history.verify import LOST_COMMAND


class CommandSorter:
    """`live` is what Kafka has, from the offset `beginning`. `start` is the offset of the first command to keep."""

    def __init__(
        self,
        live: Iterator[Command],
        beginning: int,
        archive: Archive | None,
        findings: Findings,
        set_aside: Callable[[Command], None],
    ) -> None:
        self.start = findings.ledger.offset + 1
        self._live, self._next, self._beginning = live, next(live, None), beginning
        self._archive, self._archived = archive, dict[int, Command]()
        self._findings, self._set_aside = findings, set_aside
        self._displaced: list[Command] = []  # undecided, but at offsets that decided commands once had

    def cause_of(self, decision: Decision) -> Command:
        """Ask in order. A command that is lost gets a stand-in with its id, its offset and its time."""
        offset = int(decision["causeoffset"])
        self.start = min(self.start, offset)
        for command in self._up_to(offset):
            if is_cause(command, decision):
                return command
            self._pass(command)
        if offset >= self._beginning:
            self._findings.note("lost", f"Kafka has lost the command at offset {offset}, which is decided")
        if (archived := self._from_archive(offset)) and is_cause(archived, decision):
            return archived
        self._findings.commands_lost += 1
        names = {"id": decision["causeid"], "source": decision["causesource"], "type": LOST_COMMAND}
        return Command(offset, parse_time(decision["time"]), encode({"specversion": "1.0", **names, "data": {}}), [])

    def undecided(self, misplaced: Iterable[Command]) -> Iterator[Command]:
        """Each keeps its offset, unless another now has that."""
        findings, offset = self._findings, self._findings.ledger.offset
        for command in self._up_to(offset):
            self._pass(command)
        if self._beginning > offset + 1:
            findings.offsets_lost = range(offset + 1, self._beginning)
            findings.note("removed", "retention has removed commands that no trusted decision answers")
        in_order = chain(self._displaced, [self._next] if self._next else [], self._live)
        others = sorted((replace(it, offset=0) for it in misplaced), key=lambda it: it.time)
        for command in merge(in_order, others, key=lambda it: it.time):
            offset = max(offset + 1, command.offset)
            findings.undecided += 1
            yield replace(command, offset=offset)

    def _up_to(self, offset: int) -> Iterator[Command]:
        while (command := self._next) and command.offset <= offset:
            self._next = next(self._live, None)
            yield command

    def _pass(self, command: Command) -> None:
        """One that no trusted decision names is undecided, unless it is older than them all."""
        findings = self._findings
        if command.offset >= self.start or command.time > findings.ledger.time:
            findings.note("passed", f"the command at offset {command.offset} is not decided, and never would be")
            self._displaced.append(command)
        elif not (self._archive and command.offset <= self._archive.offset):
            findings.commands_set_aside += 1
            self._set_aside(command)

    def _from_archive(self, offset: int) -> Command | None:
        if offset not in self._archived and self._archive and offset <= self._archive.offset:
            self._archived = {command.offset: command for command in self._archive.commands_from(offset)}
        return self._archived.get(offset)
