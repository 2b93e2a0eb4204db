"""Whatever fits now has also to fit beside what is promised. That second account is a floor under a host's usage."""

from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.lots import Usage


class Fence:
    """Keeps a placement out of what is promised. It is made for one search, in which the ledger does not change."""

    def __init__(self, ledger: Ledger, until: int) -> None:
        self.hosts, self.until = ledger.hosts, until
        self._floors: dict[str, Usage | None] = {}

    def floor(self, name: str) -> Usage | None:
        if name not in self._floors:
            self._floors[name] = self.work_out(self.hosts[name])
        return self._floors[name]

    def closes(self, name: str) -> bool:
        """Whether it keeps even a member that takes nothing of the host away from it."""
        return False

    def work_out(self, host: Host) -> Usage | None:
        raise NotImplementedError
