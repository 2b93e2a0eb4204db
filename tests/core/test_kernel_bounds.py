"""Kernels check no index, and a stray one could crash an allocator. Here they run once with the checks on."""

import os
import subprocess
import sys
from pathlib import Path

import platformdirs

PROGRAM = """
from itertools import islice
from numba.core import config
from tests.core.test_against_sharing_oracle import small_story
from tests.core.test_compiled import logs_of_stories
from tests.core.test_random_stories import CalendarStory, play
from tests.corpus.record import decisions_by_command

stories = [*logs_of_stories(), *map(small_story, range(10)), *(play(seed, CalendarStory) for seed in range(3))]
print(config.BOUNDSCHECK, len(stories), len(list(islice(decisions_by_command(), 1500))))
"""


def test_no_kernel_reads_or_writes_outside_an_array():
    cache = platformdirs.user_cache_path("allotter") / "checked-kernels"  # Numba's cache does not tell the two apart
    variables = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(cache)}
    variables["NUMBA_OPT"] = "0"  # compiling them is most of this test
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=Path(__file__).parents[2], env=variables)
    assert min(map(int, output.split())) > 0
