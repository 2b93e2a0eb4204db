"""Reads `Key=value` records: the lines of slurm.conf and gres.conf, and the blocks that scontrol prints."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import TypeVar

from allotter_services.importers.conversion import Conversion
from allotter_services.importers.sources import BadSource, Source

T = TypeVar("T")

_PAIR = re.compile(r'\s*+([\w.]++)\s*+=(?:\s*+"([^"]*+)"|\s++(?=[\w.]++=)()|\s*+(\S*+))(?=\s|$)')
_COMMENT = re.compile(r"(?<!\\)#.*", re.S)
_INCLUDE = re.compile(r"\s*include\s+(\S+)\s*", re.I)
_SHOWN = re.compile(r"\b(?:CPUTot|TotalNodes)=\d", re.I)  # only scontrol prints these
_SHOWN_START = re.compile(r"\s*(?:NodeName|PartitionName)=", re.I)
_SHOWN_PAIR = re.compile(r"(?<!\S)(\w+)=(\S*)")
_FREE_TEXT = re.compile(r"(?<!\S)(?:Reason|Comment|Extra)=", re.I)  # these end a block, and may hold anything
_SYNONYMS = {"feature": "features", "procs": "cpus", "shared": "oversubscribe", "files": "file"}


@dataclass(frozen=True, slots=True)
class Record:
    """Keys are in lower case. The first says what the record describes."""

    place: str
    values: dict[str, str]
    spellings: dict[str, str]
    is_shown: bool = False  # by scontrol

    @property
    def kind(self) -> str:
        return next(iter(self.values))

    def read(self, key: str, parse: Callable[[str], T], default: str = "") -> T:
        try:
            return parse(self.values.get(key) or default)
        except ValueError as error:
            raise BadSource(self.place, f"{self.spellings.get(key, key)}: {error}") from None

    def over(self, defaults: "Record | None") -> "Record":
        if defaults is None:
            return self
        return Record(self.place, defaults.values | self.values, defaults.spellings | self.spellings)


def read_records(sources: list[Source], conversion: Conversion) -> Iterator[Record]:
    """A file that another includes is read at that line, since defaults apply to what follows them."""
    shown = [source for source in sources if any(_SHOWN.search(_COMMENT.sub("", line)) for line in source.lines())]
    lines = {source.name: list(_lines(source)) for source in sources if source not in shown}
    patterns = [match[1] for its in lines.values() for _, line in its if (match := _INCLUDE.fullmatch(line))]
    unread = dict(sorted(lines.items(), key=lambda file: any(_is_named(file[0], it) for it in patterns)))

    def read(name: str) -> Iterator[Record]:
        for place, line in unread.pop(name, ()):
            if not (include := _INCLUDE.fullmatch(line)):
                yield _record(place, _pairs(place, line))
            elif included := [other for other in sorted(lines) if _is_named(other, include[1])]:
                for other in included:
                    yield from read(other)
            else:
                conversion.warn(place, f"{include[1]} is not read; give that file too")

    while unread:
        yield from read(next(iter(unread)))
    for source in shown:
        yield from _blocks(source)


def _is_named(path: str, pattern: str) -> bool:
    return fnmatchcase(PurePath(path).name, PurePath(pattern).name.replace("%c", "*"))


def _lines(source: Source) -> Iterator[tuple[str, str]]:
    """Without comments, and joined where one ends in a backslash."""
    parts: list[str] = []
    for number, line in enumerate([*source.lines(), ""], 1):
        text = _COMMENT.sub("", line).replace("\\#", "#").rstrip()
        parts.append(text.removesuffix("\\"))
        if not text.endswith("\\"):
            if whole := "".join(parts).strip():
                yield source.at(number - len(parts) + 1), whole
            parts = []


def _pairs(place: str, line: str) -> Iterator[tuple[str, str]]:
    at = 0
    while at < len(line):
        if not (match := _PAIR.match(line, at)):
            expected = "slurm.conf, gres.conf, `scontrol show nodes` or `sacct --parsable2` with its header"
            raise BadSource(place, f"{line[at:].strip()!r:.60} is not Key=value; expected {expected}")
        yield match[1], match[2] or match[4] or ""
        at = match.end()


def _record(place: str, pairs: Iterator[tuple[str, str]], is_shown: bool = False) -> Record:
    record = Record(place, {}, {}, is_shown)
    for spelling, value in pairs:
        key = _SYNONYMS.get(spelling.lower(), spelling.lower())
        record.values[key], record.spellings[key] = value, spelling
    return record


def _blocks(source: Source) -> Iterator[Record]:
    blocks: list[tuple[str, list[str]]] = []
    for number, line in enumerate(source.lines(), 1):
        if _SHOWN_START.match(line):
            blocks.append((source.at(number), []))
        if blocks and not line.lstrip().startswith("#"):
            blocks[-1][1].append(line)
    for place, lines in blocks:
        text = _FREE_TEXT.split(" ".join(lines), maxsplit=1)[0]
        record = _record(place, ((match[1], match[2]) for match in _SHOWN_PAIR.finditer(text)), is_shown=True)
        needed = ("CPUTot", "RealMemory", "Gres", "State") if record.kind == "nodename" else ("Nodes", "State")
        if missing := [key for key in needed if key.lower() not in record.values]:
            raise BadSource(place, f"has no {missing[0]}; give all that scontrol prints")
        yield record
