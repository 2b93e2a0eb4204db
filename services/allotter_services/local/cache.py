"""The user's cache of installed programs."""

import asyncio
import fcntl
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs

from allotter.errors import AllotterError


class CannotInstall(AllotterError):
    """A program is missing, and fetching it failed."""


def cache_folder() -> Path:
    return platformdirs.user_cache_path("allotter")


def install_once(name: str, what: str, install: Callable[[Path], None]) -> Path:
    """The cache's folder `name`, which `install` fills the first time. Other processes wait for it to finish."""
    folder = cache_folder() / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    print(f"Installing {what} into {folder} (once)", file=sys.stderr, flush=True)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)  # what an interrupted attempt left
                folder.mkdir()
                install(folder)
                complete.touch()
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).partition("\n")[0]
        raise CannotInstall(f"{what} is missing and could not be installed ({cause})") from error
    return folder


def from_conda_forge(program: str, *packages: str) -> Path:
    """The path of `program`, from a conda-forge environment of its own that holds `packages`."""
    prefix = install_once(program, program, lambda folder: asyncio.run(_create_environment(folder, packages)))
    return prefix / "bin" / program


async def _create_environment(prefix: Path, packages: tuple[str, ...]) -> None:
    import rattler  # large, and needed only once

    downloads = cache_folder() / "conda"
    progress = sys.stderr.isatty()
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index", show_progress=progress),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(record.size or 0 for record in records) // 10**6
    print(f"  fetching {len(records)} packages ({megabytes} MB) from conda-forge", file=sys.stderr, flush=True)
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=progress)
