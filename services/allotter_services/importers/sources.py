"""The files that importers read, and how a fault in one is reported."""

import sys
from dataclasses import dataclass
from pathlib import Path

from allotter.errors import AllotterError


class BadSource(AllotterError):
    """Input that cannot be understood. The message starts with where it is."""

    def __init__(self, place: object, cause: object) -> None:
        super().__init__(f"{place}: {cause}")


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes

    @classmethod
    def read(cls, path: str | Path) -> "Source":
        """Read a file, or standard input for `-`."""
        try:
            if path == "-":
                return cls("standard input", sys.stdin.buffer.read())
            return cls(str(path), Path(path).read_bytes())
        except OSError as error:
            raise BadSource(path, error.strerror) from None

    def text(self) -> str:
        try:
            return self.content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            raise BadSource(self.at(line), "is not UTF-8 text; save the file as UTF-8") from None

    def at(self, line: int | None) -> str:
        return f"{self.name}, line {line}" if line else self.name
