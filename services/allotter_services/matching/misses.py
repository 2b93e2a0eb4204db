"""Why a demand was not placed."""

from dataclasses import dataclass, field

from allotter_services.ledger.resources import Tally


@dataclass(slots=True)
class Miss:
    """The nearest miss, and how many hosts each verdict ruled out. A gang also says how many members found room."""

    verdict: int
    host: str | None = None
    needed: int = 0
    left: int = 0
    ruled_out: dict[int, int] = field(default_factory=dict)
    placed: int | None = None
    charge: Tally = field(default_factory=dict)  # what a placement that broke the budget would be charged
    is_proof: bool = True  # that there is no placement, and not just that none was found
