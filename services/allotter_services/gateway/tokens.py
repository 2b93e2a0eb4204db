"""The tokens file: who may call, and what each caller may do."""

import hashlib
import re
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from allotter.errors import AllotterError
from allotter_services.views.filters import is_within

_TOKEN = re.compile(r"[\x21-\x7e]{16,1024}")


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}", name):  # it becomes part of a URI
        raise ValueError("use up to 64 ASCII letters, digits and '._@-', starting with a letter or digit")
    return name


class Caller(BaseModel):
    """Who is calling. Of `read`, `submit`, `lead` and `admin`, each includes those before it.

    An agent may only `report` its `host`, which by default is its `name`. With no `pools`, every pool is open to it.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Annotated[str, AfterValidator(_check_name)]
    may: Annotated[Literal["read", "submit", "lead", "admin", "report"], BeforeValidator(lambda may: str(may).lower())]
    pools: list[str] | None = None
    queues: list[str] = Field(default_factory=list)
    roles: list[str] = Field(default_factory=list)
    any_user: bool = False
    host: str | None = None

    @model_validator(mode="after")
    def _check_scope(self) -> Self:
        if self.submits and not self.queues:
            raise ValueError(f"'may: {self.may}' needs the `queues` that it may submit to")
        if not self.submits and (self.queues or self.roles or self.any_user):
            raise ValueError("`queues`, `roles` and `any_user` go only with 'may: submit' or 'may: lead'")
        if self.may != "report" and self.host is not None:
            raise ValueError("`host` goes only with 'may: report'")
        return self

    @property
    def source(self) -> str:
        """The `source` of its commands. It owns their allocations, and keeps their ids apart from others'."""
        return f"/gateway/{self.name}"

    @property
    def reads(self) -> bool:
        return self.may != "report"

    @property
    def submits(self) -> bool:
        """Whether it submits within `queues` and `roles`. An administrator is not confined to any."""
        return self.may in ("submit", "lead")

    def oversees(self, owner: str | None, queue: str | None) -> bool:
        """Whether it may see the metadata of this work, and if it submits, release it."""
        leads = self.may == "lead" and queue is not None and is_within(queue, self.queues, ".")
        return self.may == "admin" or owner == self.source or leads

    def sees(self, pool: str) -> bool:
        return self.pools is None or pool in self.pools


ANONYMOUS = Caller(name="anonymous", may="admin")


class Tokens:
    """Keeps only digests, so the time that a search takes tells nothing of a token."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._callers: dict[bytes, Caller] = {}

    def load(self) -> None:
        self._callers = {_digest(token): caller for token, caller in _read_callers(self.path).items()}

    def identify(self, token: str) -> Caller | None:
        return self._callers.get(_digest(token))


def _read_callers(path: Path) -> dict[str, Caller]:
    """No message quotes the file, since any part of it may be a misplaced token."""
    callers: dict[str, Caller] = {}
    for node, entry in _entries(path):
        try:
            token, caller = _read_entry(node, entry)
            if token in callers:
                raise ValueError("an earlier entry has the same token")
        except ValueError as error:
            raise AllotterError(f"{path}, line {node.start_mark.line + 1}: {error}") from None
        callers[token] = caller
    return callers


def _entries(path: Path) -> list[tuple[yaml.Node, object]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        # BaseLoader leaves every value as text, so a token of digits or a queue named `no` stays as typed.
        tree, entries = yaml.compose(text, yaml.BaseLoader), yaml.load(text, yaml.BaseLoader)
    except OSError as error:
        raise AllotterError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise AllotterError(f"{path} is not UTF-8 text") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise AllotterError(f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML") from None
    if not isinstance(tree, yaml.SequenceNode) or not entries:
        raise AllotterError(f"{path} should be a YAML list of entries, each with `name`, `token` and `may`")
    return list(zip(tree.value, entries, strict=True))


def _read_entry(node: yaml.Node, entry: object) -> tuple[str, Caller]:
    if not isinstance(entry, dict):
        raise ValueError("an entry should have `name`, `token` and `may`")
    if len(entry) < len(node.value):
        raise ValueError("it gives a field twice; start each entry with '- '")
    token = entry.pop("token", None)
    if not isinstance(token, str) or not _TOKEN.fullmatch(token):
        raise ValueError("`token` should be 16 to 1024 ASCII characters, with no spaces")
    if not entry.keys() <= Caller.model_fields.keys():
        raise ValueError(f"it has an unknown field; the fields are token, {', '.join(Caller.model_fields)}")
    try:
        return token, Caller.model_validate(entry)
    except ValidationError as error:
        fault = error.errors()[0]
        field = f"`{fault['loc'][0]}`: " if fault["loc"] else ""
        raise ValueError(field + fault["msg"].removeprefix("Value error, ")) from None


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
