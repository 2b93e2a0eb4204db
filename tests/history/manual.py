"""The fenced blocks of docs/replay.md."""

import re
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs" / "replay.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.M | re.S)
