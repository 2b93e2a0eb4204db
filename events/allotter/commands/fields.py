"""The field types that commands share."""

from typing import Annotated, Any, ClassVar, Self

import msgspec
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from allotter import limits
from allotter.times import parse_duration, parse_time

_MOST_FIELDS = 32  # more than any model has


class Model(BaseModel):
    """A typo must not drop a constraint, so unknown fields are errors and nothing is coerced."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_many_fields(cls, given: object) -> object:
        """pydantic would describe each unknown field, which takes seconds for a million."""
        if isinstance(given, dict) and len(given) > _MOST_FIELDS:
            unknown = next(name for name in given if name not in cls.model_fields)
            raise ValueError(f"has {len(given)} fields, and most are unknown, such as {unknown!r:.60}")
        return given


class Command(Model):
    """The `data` of a command event, whose `type` is `TYPE`."""

    TYPE: ClassVar[str]


def at_most(entries: int, **options: Any) -> Any:
    """A list or a map. Validation stops at its first wrong entry, so that a million cost no more than one."""
    return Field(max_length=entries, fail_fast=True, **options)


def _without(separator: str) -> AfterValidator:
    def check(name: str) -> str:
        if separator in name:
            raise ValueError(f"{name!r} holds {separator!r}, which separates the parts of a path")
        return name

    return AfterValidator(check)


def _check_role(role: str) -> str:
    parts = role.split("/")
    if role != "*" and any(part in ("", ".", "..", "*") or part != "".join(part.split()) for part in parts):
        raise ValueError(f"{role!r} is not a role: write names joined by '/', or '*' alone")
    return role


def _check_duration(duration: float | str) -> float | str:
    parse_duration(duration)
    return duration


def _check_positive(duration: float | str) -> float | str:
    if not parse_duration(duration):
        raise ValueError("must be longer than 0; leave it out for none")
    return duration


def _check_instant(text: str) -> str:
    parse_time(text)
    return text


def _check_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    text = msgspec.json.encode(metadata)
    if len(text) > limits.METADATA_BYTES:
        raise ValueError(f"is {len(text)} bytes of JSON, and the limit is {limits.METADATA_BYTES}")
    level: list[Any] = [metadata]
    for _ in range(limits.METADATA_DEPTH):
        if any(value in (float("inf"), float("-inf")) or value != value for value in level):
            raise ValueError("holds a number that JSON cannot")
        nested = [value.values() if isinstance(value, dict) else value for value in level]
        level = [item for value in nested if isinstance(value, list | type({}.values())) for item in value]
        if not level:
            return metadata
    raise ValueError(f"is nested more than {limits.METADATA_DEPTH} deep")


def _as_text(value: object) -> object:
    # YAML reads `numa: 0` and `spot: true` as a number and a boolean. A float may have lost digits, so it is refused.
    return str(value).lower() if isinstance(value, int) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_LENGTH)]
ProviderName = Annotated[Name, _without("/")]
QueueName = Annotated[Name, _without(".")]
Path = Annotated[str, Field(min_length=1, max_length=(limits.NAME_LENGTH + 1) * (limits.TREE_DEPTH + 1))]
Role = Annotated[Name, AfterValidator(_check_role)]
Priority = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Count = Annotated[int, Field(ge=1, lt=2**31)]
DecisionId = Annotated[Name, BeforeValidator(_as_text)]
Duration = Annotated[int | float | str, AfterValidator(_check_duration)]
PositiveDuration = Annotated[int | float | str, AfterValidator(_check_positive)]
Instant = Annotated[str, Field(max_length=limits.NAME_LENGTH), AfterValidator(_check_instant)]
Metadata = Annotated[dict[str, Any], AfterValidator(_check_metadata)]

Quantity = int | float | str
Amount = int | float | str | Annotated[list[Name], at_most(limits.RANGES_PER_AMOUNT)]
Resources = Annotated[dict[Name, Amount], at_most(limits.RESOURCE_TYPES)]

LabelValue = Annotated[str, Field(max_length=limits.NAME_LENGTH), BeforeValidator(_as_text)]
LabelValues = Annotated[
    list[LabelValue],
    at_most(limits.RANGES_PER_AMOUNT, min_length=1),
    BeforeValidator(_as_list, json_schema_input_type=list[str] | str),
]
Labels = Annotated[dict[Name, LabelValue], at_most(limits.TAGS_PER_PROVIDER)]
Names = Annotated[list[Name], at_most(limits.TAGS_PER_PROVIDER)]
Taints = Annotated[list[Name], at_most(limits.TAINTS)]
HostNames = Annotated[list[ProviderName], at_most(limits.RANGES_PER_AMOUNT)]
Bound = Annotated[int, Field(gt=-(2**63), lt=2**63)]


class LabelTest(Model):
    """A label passes every test that is given. One that is missing passes only `not_in` and `exists: false`."""

    model_config = ConfigDict(serialize_by_alias=True)

    among: LabelValues | None = Field(default=None, alias="in")
    not_in: LabelValues | None = None
    exists: bool | None = None
    above: Bound | None = None
    below: Bound | None = None

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("needs one of in, not_in, exists, above and below")
        return self


def _label_form(given: object) -> str:
    return "[test]" if isinstance(given, dict | LabelTest) else "[values]"


LabelCondition = Annotated[
    Annotated[LabelValues, Tag("[values]")] | Annotated[LabelTest, Tag("[test]")], Discriminator(_label_form)
]


class Term(Model):
    """Selects the providers that have every trait, none of `without`, and one of the values of each label.

    With `hosts`, only those on one of these hosts, and never those on one of `without_hosts`.
    """

    traits: Names = Field(default_factory=list)
    without: Names = Field(default_factory=list)
    labels: dict[Name, LabelCondition] = at_most(limits.TAGS_PER_PROVIDER, default_factory=dict)
    hosts: Annotated[list[ProviderName], at_most(limits.RANGES_PER_AMOUNT, min_length=1)] | None = None
    without_hosts: HostNames = Field(default_factory=list)


class Where(Term):
    """Selects the providers that meet its own conditions and, with `any_of`, those of at least one of these terms."""

    any_of: Annotated[list[Term], at_most(limits.SELECTOR_TERMS, min_length=1)] | None = None
