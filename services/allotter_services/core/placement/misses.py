"""Why a demand was not placed."""

from allotter_services.core.model.resources import Tally


class Miss:
    """The nearest miss, and how many hosts each verdict ruled out. A gang also says how many members found room."""

    def __init__(
        self,
        verdict: int,
        host: str | None = None,
        placed: int | None = None,
        charge: Tally | None = None,
        is_proof: bool = True,
    ) -> None:
        self.verdict, self.host, self.placed = verdict, host, placed
        self.charge = charge or {}  # what a placement that broke the budget would be charged
        self.is_proof = is_proof  # that there is no placement, and not just that none was found
        self.needed = self.left = 0
        self.component = 0  # of the gang, whose member this is about
        self.ruled_out: dict[int, int] = {}
