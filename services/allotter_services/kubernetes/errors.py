from allotter import AllotterError


class Unschedulable(Exception):
    """A pod cannot be asked for as things stand. The text is for its owner."""


class Unsupported(Unschedulable):
    def __init__(self, feature: str) -> None:
        super().__init__(f"allotter does not support {feature}")


class OtherCluster(AllotterError):
    """The pool holds the nodes of another cluster. Trying again does not help."""
