"""Programs that only some tests need. Where one cannot be had those tests are skipped, but in CI they fail."""

import os
import shutil
from pathlib import Path

import pytest

from allotter_services.local.cache import CannotInstall
from allotter_services.local.programs import find_or_install


def unavailable(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI skips nothing: {reason}", pytrace=False)
    pytest.skip(reason)


def on_path(*names):
    """The first of these programs that is on PATH."""
    found = next(filter(None, map(shutil.which, names)), None)
    return Path(found) if found else unavailable(f"{names[0]} is not on PATH")


def installed(program, *packages):
    """`program` from PATH, or else from these conda-forge packages, installed into the user's cache."""
    try:
        return find_or_install(program, *packages)
    except CannotInstall as error:
        return unavailable(str(error))
