"""From an event's `type` and `data` to a command, or to one sentence on what is wrong."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from allotter.commands import allocations, calendar, inventory, pool
from allotter.commands.fields import Command, Model
from allotter.errors import AllotterError

_MODELS: list[type[Command]] = [
    pool.ConfigurePool,
    pool.ConfigureQueue,
    pool.Tick,
    inventory.UpdateInventory,
    inventory.RemoveInventory,
    inventory.ConfigureHost,
    inventory.Drain,
    inventory.Resume,
    inventory.CreateReservation,
    inventory.DeleteReservation,
    allocations.Request,
    allocations.Adopt,
    allocations.Renew,
    allocations.Release,
    allocations.DryRun,
    allocations.Explain,
    calendar.CreateBooking,
    calendar.DeleteBooking,
    calendar.CreateMaintenance,
    calendar.DeleteMaintenance,
]
COMMANDS = {model.TYPE: model for model in _MODELS}

_FAULTS_SHOWN = 3
# pydantic reports a failed union once for each branch, with the branch's name in the location.
_PLAIN_BRANCHES = ("int", "float", "str")
_LABEL_FORMS = ("[values]", "[test]")


class InvalidCommand(AllotterError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def parse_command(kind: str, data: object) -> Command:
    model = COMMANDS.get(kind)
    if model is None:
        nearest = suggestion(kind, COMMANDS, prefix="allotter.")
        raise InvalidCommand("unknown_command", f"{kind!r:.100} is not a command type{nearest}")
    if not isinstance(data, dict):
        if data is None and model is pool.Tick:
            return pool.Tick()
        raise InvalidCommand("invalid", f"data must be an object, not {'null' if data is None else repr(data):.60}")
    try:
        command: Command = model.__pydantic_validator__.validate_python(data)
    except ValidationError as error:
        raise InvalidCommand("invalid", _describe(error)) from None
    return command


def suggestion(name: str, known: Iterable[str], *, cutoff: float = 0.6, prefix: str = "") -> str:
    """A clause that offers the nearest known name, if one is near. A prefix that all share is no likeness."""
    by_folded = {other.lower().removeprefix(prefix): other for other in known}
    nearest = get_close_matches(name[:100].lower().removeprefix(prefix), by_folded, n=1, cutoff=cutoff)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def _describe(error: ValidationError) -> str:
    faults: dict[tuple[str, ...], ErrorDetails] = {}
    for fault in error.errors(include_url=False)[:100]:
        faults.setdefault(tuple(_field_path(fault["loc"])), fault)
    deepest = [path for path in faults if not any(other != path and other[: len(path)] == path for other in faults)]
    return "; ".join(_sentence(path, faults[path]) for path in deepest[:_FAULTS_SHOWN])


def _sentence(path: tuple[str, ...], fault: ErrorDetails) -> str:
    return f"{'.'.join(path):.300}: {_cause(fault)}" if path else _cause(fault)


def _field_path(location: tuple[int | str, ...]) -> Iterable[str]:
    for part in map(str, location):
        if part not in (*_PLAIN_BRANCHES, "Stock") and "[" not in part[1:] and part not in _LABEL_FORMS:
            yield part


def _cause(fault: ErrorDetails) -> str:
    if fault["type"] == "extra_forbidden":
        return f"unknown field{suggestion(str(fault['loc'][-1]), _field_names(Model))}"
    if fault["type"] == "missing":
        return "is required"
    if fault["type"] == "value_error":
        return fault["msg"].removeprefix("Value error, ")
    given = "null" if fault["input"] is None else f"{fault['input']!r:.60}"
    if fault["loc"][-1] in _PLAIN_BRANCHES:
        return f"should be a number or a string, not {given}"
    if fault["type"] == "model_type":
        return f"should be an object, not {given}"
    return f"{fault['msg'].removeprefix('Input ')} (given {given})"


def _field_names(model: type[Model]) -> list[str]:
    own = [field.alias or name for name, field in model.model_fields.items()]
    return [*own, *(name for subclass in model.__subclasses__() for name in _field_names(subclass))]
