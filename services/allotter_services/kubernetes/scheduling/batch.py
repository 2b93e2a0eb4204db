from dataclasses import dataclass, field

from allotter_services.kubernetes.api.connection import Json


@dataclass(slots=True)
class Batch:
    """What one round has to tell the pool about allocations."""

    releases: list[str] = field(default_factory=list)
    adoptions: list[Json] = field(default_factory=list)

    @property
    def fenced(self) -> set[str]:
        """Between a release and the adoption that replaces it, the pool must give these hosts' room to no one."""
        return {member["host"] for adoption in self.adoptions for member in adoption["members"]}
