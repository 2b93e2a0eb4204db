"""Where an archive's files lie: in a folder, or in anything that fsspec reaches."""

import os
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from allotter.archive.errors import BadArchive


class Store(ABC):
    """A file is there whole or not at all, and is durable once `write` returns."""

    def __init__(self, url: str) -> None:
        self.url = url

    def read(self, name: str, start: int | None = None, end: int | None = None) -> bytes:
        with self._failing("read", name):
            return self._read(name, start, end)

    def write(self, name: str, data: bytes) -> None:
        with self._failing("write", name):
            self._write(name, data)
        if self.read(name) != data:
            raise BadArchive(f"{self.url}/{name} does not read back as it was written")

    def names(self, pattern: str) -> list[str]:
        with self._failing("list", pattern):
            return self._names(pattern)

    @abstractmethod
    def _read(self, name: str, start: int | None, end: int | None) -> bytes: ...

    @abstractmethod
    def _write(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def _names(self, pattern: str) -> list[str]: ...

    @contextmanager
    def _failing(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each of fsspec's back ends has errors of its own
            cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
            raise BadArchive(f"cannot {verb} the archive's {self.url}/{name}: {cause}") from error


class Folder(Store):
    """fsspec's own local files are not synced, so they could be lost after Kafka has been trimmed."""

    def _read(self, name: str, start: int | None, end: int | None) -> bytes:
        with Path(self.url, name).open("rb") as file:
            file.seek(start or 0)
            return file.read(None if end is None else end - (start or 0))

    def _write(self, name: str, data: bytes) -> None:
        _make_folder((path := Path(self.url, name)).parent)
        with replacing(path) as file:
            file.write(data)

    def _names(self, pattern: str) -> list[str]:
        return [path.relative_to(self.url).as_posix() for path in Path(self.url).glob(pattern)]


class Remote(Store):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        try:
            import fsspec
        except ImportError:
            raise BadArchive(f"the archive at {url} needs fsspec: pip install 'allotter[archive]'") from None
        with self._failing("open", ""):
            self._files, root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._root = root.rstrip("/") + "/"

    def _read(self, name: str, start: int | None, end: int | None) -> bytes:
        return bytes(self._files.cat_file(self._root + name, start=start, end=end))  # s3fs has another order

    def _write(self, name: str, data: bytes) -> None:
        path = self._root + name
        if self._files.async_impl:  # an object store, which has no folders and shows an object only once it is whole
            self._files.pipe_file(path, data)
        else:
            self._files.makedirs(path.rpartition("/")[0], exist_ok=True)
            self._files.pipe_file(draft := _draft_name(path), data)
            self._files.mv(draft, path)

    def _names(self, pattern: str) -> list[str]:
        return [path.removeprefix(self._root) for path in self._files.glob(self._root + pattern)]


def open_store(url: str) -> Store:
    """The store's `url` is the same in whichever folder it is used."""
    place = url.removeprefix("file://").removeprefix("local://")
    return Remote(place.rstrip("/")) if "://" in place else Folder(os.path.abspath(os.path.expanduser(place)))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is whole and on the disk. It keeps an older one's permissions."""
    draft = path.with_name(_draft_name(path.name))
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # there is none, or the file system has no permissions
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync(path.parent)


def _draft_name(name: str) -> str:
    return f"{name}.{uuid.uuid4().hex[:8]}.part"


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
