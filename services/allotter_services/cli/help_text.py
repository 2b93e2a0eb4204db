"""Help names a flag's value as manuals do (TEXT, N), where Typer shows Python's types."""

from typing import Any

from typer.core import TyperArgument, TyperOption

_NAMES = {"bool": "", "str": "TEXT", "int": "N", "float": "NUMBER"}


def name_values_plainly() -> None:
    """Typer has no setting for this, and its own --help and every argument's type pass by `metavar`."""
    if typers_own := getattr(TyperOption, "display_type", None):  # earlier versions show no such types

        def display_type(parameter: Any, ctx: Any) -> str:
            shown: str = typers_own(parameter, ctx).strip("<>").removeprefix("list[").removesuffix("]")
            if "|" in shown:  # the choices
                return shown
            return "" if isinstance(parameter, TyperArgument) else _NAMES.get(shown.split()[0], shown.upper())

        TyperOption.display_type = TyperArgument.display_type = display_type  # type: ignore[method-assign, assignment]
