"""Compiles the core, unless that is done. It needs mypy, setuptools, a C compiler and Python's headers."""

import contextlib
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from mypyc.build import mypycify
from setuptools import Distribution
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError

from allotter_services.native import (
    BUILDS,
    CHECKSUM,
    LIBRARY,
    MODULES,
    SERVICES,
    build_folder,
    checksum,
    events_folder,
    is_built,
    source_of,
)

# Other packages are left unread, so the result is the same whichever of them are installed.
_MYPY = ["--config-file=", "--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]


class _OnEveryCore(build_ext):
    """setuptools compiles the files of one extension in turn, and nearly all of ours are in one."""

    def build_extensions(self) -> None:
        compile_in_turn = self.compiler.compile

        def compile_together(sources: list[str], **options: Any) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as threads:
                return list(threads.map(lambda source: compile_in_turn([source], **options)[0], sources))

        self.compiler.compile = compile_together
        self.parallel = True
        super().build_extensions()


def build() -> None:
    print("Compiling the core, which takes about a minute", flush=True)
    os.environ["MYPYPATH"] = os.pathsep.join([str(SERVICES.parent), str(events_folder().parent)])
    sources = [str(source_of(module)) for module in MODULES]
    with tempfile.TemporaryDirectory() as work, contextlib.chdir(work):
        extensions = mypycify(_MYPY + sources, opt_level="2", debug_level="0", multi_file=True, group_name=LIBRARY)
        for extension in extensions:
            extension.extra_compile_args += ["-fno-plt", "-fvisibility=hidden"]
        command = _OnEveryCore(Distribution({"ext_modules": extensions}))
        command.build_lib = "made"
        command.ensure_finalized()
        command.run()
        shutil.rmtree(BUILDS, ignore_errors=True)
        partial = Path(shutil.copytree("made", BUILDS / "partial"))
    (partial / CHECKSUM).write_bytes(checksum(partial))
    partial.rename(build_folder())


if __name__ == "__main__" and not is_built():
    try:
        build()
    except (CCompilerError, ExecError) as error:
        sys.exit(f"The C compiler failed: {error}")
