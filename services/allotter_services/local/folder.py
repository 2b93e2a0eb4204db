"""The folder of a local stack: its lock, its format, its ports and its `env` file."""

import fcntl
import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from allotter.errors import AllotterError
from allotter_services.local.ports import Port, claim_port

FORMAT = 1


class _Record(BaseModel):
    format: int
    ports: dict[str, Port] = Field(default_factory=dict)


class StackFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.env = path / "env"
        self.load_env_command = f"export $(cat {shlex.quote(str(self.env))})"
        self._record_file = path / "stack.json"
        self._record = self._read_record()
        self._write_record()

    def port(self, purpose: str) -> int:
        """The port that it had last time, if that is free, so that an `env` read earlier stays true."""
        self._record.ports[purpose] = claim_port(self._record.ports.get(purpose))
        self._write_record()
        return self._record.ports[purpose]

    def write_env(self, variables: Mapping[str, str]) -> None:
        _replace(self.env, "".join(f"{name}={value}\n" for name, value in variables.items()))

    def _read_record(self) -> _Record:
        if not self._record_file.exists():
            if taken := [name for name in ("env", "kafka", "redis") if (self.path / name).exists()]:
                raise AllotterError(f"{self.path} has no stack.json but holds {taken[0]!r}; choose another --dir")
            return _Record(format=FORMAT)
        try:
            record = _Record.model_validate_json(self._record_file.read_text("utf-8-sig", errors="replace"))
        except ValidationError as error:
            fault = error.errors()[0]
            raise AllotterError(": ".join(map(str, [self._record_file, *fault["loc"], fault["msg"]]))) from None
        if record.format != FORMAT:
            raise AllotterError(f"{self.path} has format {record.format}, and this version opens format {FORMAT}")
        return record

    def _write_record(self) -> None:
        _replace(self._record_file, self._record.model_dump_json(indent=2) + "\n")


@contextmanager
def open_folder(path: Path) -> Iterator[StackFolder]:
    """The folder, made if need be, for this process alone. Its `env` is there only while the stack is up."""
    with ExitStack() as held:
        try:
            path.mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context((path / "stack.lock").open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            folder = StackFolder(path.absolute())
        except BlockingIOError:
            raise AllotterError(f"a stack is already running in {path}; stop it, or choose another --dir") from None
        except OSError as error:
            raise AllotterError(f"cannot use {path} as the stack's folder: {error.strerror}") from None
        folder.env.unlink(missing_ok=True)
        held.callback(folder.env.unlink, missing_ok=True)
        yield folder


def _replace(file: Path, text: str) -> None:
    """A reader sees all of the old text or all of the new."""
    draft = file.with_name(f".{file.name}.new")
    draft.write_text(text)
    draft.replace(file)
