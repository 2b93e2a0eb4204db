"""The names of a pool's topics."""

import re
from dataclasses import dataclass

_POOL = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"


def check_pool_name(name: str) -> str:
    if not re.fullmatch(_POOL, name):
        raise ValueError(f"{name!r} is not a pool name: use up to 64 letters, digits, '-' and '_'")
    return name


@dataclass(frozen=True, slots=True)
class Topics:
    pool: str
    prefix: str = "allotter"

    @property
    def commands(self) -> str:
        return f"{self.prefix}.{self.pool}.commands"

    @property
    def decisions(self) -> str:
        return f"{self.prefix}.{self.pool}.decisions"

    @property
    def snapshots(self) -> str:
        return f"{self.prefix}.{self.pool}.snapshots"

    @property
    def index(self) -> str:
        """Made by a projector once the log is long."""
        return f"{self.prefix}.{self.pool}.index"

    @property
    def archive(self) -> str:
        """Made when the pool is first archived."""
        return f"{self.prefix}.{self.pool}.archive"


def commands_pattern(prefix: str) -> str:
    """Matches the commands topic of every pool, with the pool's name as its one group."""
    return rf"^{re.escape(prefix)}\.({_POOL})\.commands$"
