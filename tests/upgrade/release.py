"""The last release, taken from the repository's history, and run with this interpreter."""

import os
import subprocess
import sys
from pathlib import Path

COMMIT, ENGINE = "c18cf06", "1"
_DROPPED_SINCE = ("orjson", "jiter")
_REPOSITORY = Path(__file__).parents[2]


def unpack_release(folder):
    """The variables under which `python -m allotter_services` is the release."""
    tree = subprocess.run(["git", "archive", COMMIT], cwd=_REPOSITORY, stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=tree, check=True)
    options = ["--quiet", "--disable-pip-version-check", "--constraint", folder / "requirements-dev.txt"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, "--target", folder / "libraries", *_DROPPED_SINCE],
        check=True,
    )
    paths = [str(folder / name) for name in ("events", "services", "libraries")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, [*paths, os.environ.get("PYTHONPATH")]))}
