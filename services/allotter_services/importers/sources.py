"""The files that importers read, and how a fault in one is reported."""

import io
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from allotter.errors import AllotterError

_PASTED = re.compile(r"\x1b\[[0-9;]*m|^(?:```|// )[^\r\n]*", re.M)
# `$`, `(base) me@n1:~$`, `[root@n1 ~]#`, `me@n1 ~ %`, `bash-5.1$`, `PS C:\\>` and the `^C` that ends a loop.
_PROMPT = r"(?:\(\S+\) )?(?:\[?[\w.-]+@[^,$#%]{1,300}[$#%]|[\w.~/:-]{0,300}\$|[%>\u276f]|PS [^>]+>|\^C\S*)"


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
        """Without what a copy brings along: a terminal's colours, Markdown's fences and `//` comment lines."""
        try:
            return _PASTED.sub("", self.content.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            raise BadSource(self.at(line), "is not UTF-8 text; save the file as UTF-8") from None

    def lines(self) -> list[str]:
        return io.StringIO(self.text(), newline=None).readlines()

    def without_prompts(self, program: str) -> "Source":
        """A copy from a terminal, with the shell's prompts and the program's command lines left blank."""
        command = rf"""[^,"':]{{0,200}}\b{program}(?:\.exe)? +(?:-|get )"""
        typed = re.compile(rf"(?![\s-])(?:(?:{_PROMPT})(?:\s|$)|[A-Z]:\\[^>]*>|{command})")
        kept, continued = [], False
        for line in self.lines():
            is_typed = continued or bool(typed.match(line))
            continued = is_typed and line.rstrip().endswith("\\")
            kept.append("\n" if is_typed else line)
        return Source(self.name, "".join(kept).encode())

    def at(self, line: int | None) -> str:
        return f"{self.name}, line {line}" if line else self.name
