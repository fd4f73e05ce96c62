"""Declaration and validation of analysis options.

A field of an ``Options`` subclass is the only declaration of an option. The command's flag, the
API's keyword, the page's widget, its URL key and ``Result.settings`` all derive from it.
This module imports no numerical library, so that a command's ``--help`` stays fast.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, Protocol, Union, get_args, get_origin, runtime_checkable

import msgspec

from ewom_core.errors import InvalidInputError, validate_choice


@runtime_checkable
class LoadedModel(Protocol):
    """What options need to know of a ``SentimentModel``, which a later layer defines."""

    name: str
    version: str


type ModelChoice = str | Path | LoadedModel
"""A model, its name, or the path of a saved one."""

Domain = Literal["finance", "general"]

MODEL_NAMES_HELP = "accurate, fast, bilstm, vader, hf:NAME or a saved model's path"

_BOUNDS = {
    "ge": (operator.ge, "at least"),
    "gt": (operator.gt, "greater than"),
    "le": (operator.le, "at most"),
    "lt": (operator.lt, "less than"),
}
_TYPE_NAMES = {int: "an integer", float: "a finite number", bool: "True or False"}


@dataclass(frozen=True, slots=True)
class Filters:
    """Which posts to use. Both dates are inclusive; names and values ignore letter case.

    A single name is read as a tuple of one, and ``"2024-03-05"`` or a timestamp as its date.
    """

    subjects: tuple[str, ...] = ()
    start: date | None = None
    end: date | None = None
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The values to keep, by column."""

    def __post_init__(self) -> None:
        normalized = {
            "subjects": tuple(map(str, ensure_tuple(self.subjects))),
            "start": None if self.start is None else _parse_date("start", self.start),
            "end": None if self.end is None else _parse_date("end", self.end),
            "where": {
                column: tuple(map(str, ensure_tuple(values)))
                for column, values in self.where.items()
            },
        }
        for name, value in normalized.items():
            object.__setattr__(self, name, value)

    @property
    def settings(self) -> dict[str, Any]:
        """The active filters as JSON values. Empty if no filter is set."""
        settings = {
            "subjects": list(self.subjects),
            "start": self.start and self.start.isoformat(),
            "end": self.end and self.end.isoformat(),
            "where": {column: list(values) for column, values in self.where.items()},
        }
        return {name: value for name, value in settings.items() if value}


@dataclass(frozen=True, slots=True, eq=False)
class Option:
    """The metadata of one field, written as ``name: Annotated[type, Option(...)] = default``."""

    title: str
    """The widget's label."""
    description: str
    """The flag's help, the widget's tooltip and the keyword's documentation."""
    _: KW_ONLY
    key: str | None = None
    """The widget's key, if a page shows the option. Links and project files store it."""
    labels: Mapping[Any, str] = field(default_factory=dict)
    """The widget's text for each choice. Links store it."""
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    flag: str | None = None
    """The command's flag, if it is not the field's name."""
    metavar: str | None = None
    default_text: str | None = None
    """What a default of None means, such as "the most discussed"."""
    split_commas: bool = True
    """Whether one flag may hold several comma-separated items of a tuple or mapping."""
    parse_argument: Callable[[str], Any] | None = None
    """Parses a flag that has its own syntax. It may raise ``ValueError``."""
    parse_arguments: Callable[[tuple[str, ...]], Any] | None = None
    """As ``parse_argument``, for the repeated flag of a tuple or mapping."""
    format_argument: Callable[[Any], str] | None = None
    """The inverse of ``parse_argument``."""


@dataclass(frozen=True, slots=True)
class OptionField:
    """A field of an ``Options`` class, with its annotation taken apart."""

    name: str
    option: Option
    default: Any
    value_type: Any
    """The annotation without ``Annotated`` and ``| None``."""

    @property
    def container(self) -> type | None:
        """``tuple`` for ``tuple[T, ...]``, ``Mapping`` for a mapping, and None for one value."""
        origin = get_origin(self.value_type)
        return origin if origin is Mapping or ... in get_args(self.value_type) else None

    @property
    def item_type(self) -> Any:
        """The type of the container's values, or ``value_type`` if there is no container."""
        if self.container is None:
            return self.value_type
        return get_args(self.value_type)[self.container is Mapping]

    @property
    def choices(self) -> tuple[Any, ...]:
        """The allowed values of a ``Literal`` item type. Empty for other types."""
        return get_args(self.item_type) if get_origin(self.item_type) is Literal else ()

    @property
    def flag(self) -> str:
        return self.option.flag or "--" + self.name.replace("_", "-")

    def convert_value(self, value: Any) -> Any:
        """Return ``value`` as the field's type, or the default if ``value`` is None.

        Raises ``InvalidInputError`` if it has another type or is outside the bounds or choices.
        """
        return self.default if value is None else self._convert_as(self.value_type, value)

    def _convert_as(self, value_type: Any, value: Any) -> Any:
        """Return ``value`` converted to ``value_type``, or raise ``InvalidInputError``.

        Mappings and tuples are converted item by item. A value of an unknown type is unchanged.
        """
        origin, arguments = get_origin(value_type), get_args(value_type)
        if origin is Mapping:
            if not isinstance(value, Mapping):
                raise InvalidInputError(f"`{self.name}` must be a mapping, got {value!r}.")
            return {str(key): self._convert_as(arguments[1], item) for key, item in value.items()}
        if origin is tuple:
            items = ensure_tuple(value)
            if ... not in arguments and len(items) != len(arguments):
                raise InvalidInputError(
                    f"`{self.name}` must have {len(arguments)} values, got {value!r}."
                )
            return tuple(self._convert_as(arguments[0], item) for item in items)
        if origin is Literal:
            validate_choice(self.name, value, arguments)
        elif value_type is date:
            return _parse_date(self.name, value)
        elif value_type in (str, Path):
            return value_type(value)
        elif value_type in _TYPE_NAMES:
            return self._convert_number(value_type, value)
        return value

    def _convert_number(self, number_type: type, value: Any) -> Any:
        """Return ``value`` as a ``number_type``. Raise unless it is finite and within bounds."""
        try:
            scalar = value.item() if hasattr(value, "item") else value  # From NumPy.
            number: Any = msgspec.convert(scalar, number_type, strict=False)
            if not math.isfinite(number):
                raise ValueError(number)
        except (ValueError, OverflowError) as error:
            raise InvalidInputError(
                f"`{self.name}` must be {_TYPE_NAMES[number_type]}, got {value!r}."
            ) from error
        bounds = [
            (compare(number, bound), f"{phrase} {bound:,.10g}")
            for name, (compare, phrase) in _BOUNDS.items()
            if (bound := getattr(self.option, name)) is not None
        ]
        if not all(is_met for is_met, _ in bounds):
            expected = " and ".join(phrase for _, phrase in bounds)
            raise InvalidInputError(f"`{self.name}` must be {expected}, got {number:,.10g}.")
        return number


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """Base class of each analysis's options. Construction converts and validates every field.

    A subclass checks combinations of fields in ``__post_init__``, after calling this one.
    """

    filters: Filters = msgspec.field(default_factory=Filters)

    def __post_init__(self) -> None:
        for name, option_field in get_option_fields(type(self)).items():
            value = option_field.convert_value(getattr(self, name))
            msgspec.structs.force_setattr(self, name, value)

    @property
    def settings(self) -> dict[str, Any]:
        """Every option that is not None or empty by default, and the filters, as JSON values."""
        values = {
            name: _to_setting(value)
            for name, option_field in get_option_fields(type(self)).items()
            if (value := getattr(self, name)) not in (None, (), {}) or value != option_field.default
        }
        return values | self.filters.settings


ModelOption = Annotated[
    ModelChoice | None,
    Option(
        "Sentiment model",
        f"{MODEL_NAMES_HELP}; labels uses the file's own.",
        metavar="NAME",
        default_text="accurate",
    ),
]
ModelLabelsOption = Annotated[
    Mapping[str, str],
    Option("Model labels", "What an hf: model's unnamed classes mean.", metavar="NUMBER=CLASS,..."),
]
DomainOption = Annotated[
    Domain | None,
    Option(
        "Domain",
        "Bullish or bearish, or the author's feeling.",
        default_text="to suit the analysis and data",
    ),
]


class ScoringOptions(Options, frozen=True, kw_only=True):
    """The options of every analysis that scores posts with one sentiment model."""

    model: ModelOption = None
    domain: DomainOption = None
    model_labels: ModelLabelsOption = {}


@cache
def get_option_fields(options_class: type[Options]) -> dict[str, OptionField]:
    """Return the fields of ``options_class`` that are annotated with an ``Option``, by name."""
    fields = {}
    for info in msgspec.structs.fields(options_class):
        if get_origin(info.type) is Annotated:
            value_type, option = get_args(info.type)
            if get_origin(value_type) is Union:
                (value_type,) = (
                    member for member in get_args(value_type) if member is not NoneType
                )
            has_factory = info.default is msgspec.NODEFAULT
            default = info.default_factory() if has_factory else info.default
            fields[info.name] = OptionField(info.name, option, default, value_type)
    return fields


def ensure_tuple(value: Any) -> tuple[Any, ...]:
    """Return the items of an iterable, or a tuple of one if ``value`` is a string or a scalar."""
    is_scalar = isinstance(value, str) or not isinstance(value, Iterable)
    return (value,) if is_scalar else tuple(value)


def _parse_date(parameter: str, value: object) -> date:
    """Return the ISO date that ``value`` starts with, or raise an error naming ``parameter``."""
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError as error:
        raise InvalidInputError(
            f"`{parameter}` must be a date written as YYYY-MM-DD, got {value!r}."
        ) from error


def _to_setting(value: Any) -> Any:
    """Convert ``value`` recursively: tuples to lists, dates and paths to text, models to names."""
    match value:
        case Mapping():
            return {key: _to_setting(item) for key, item in value.items()}
        case tuple():
            return list(map(_to_setting, value))
        case date() | Path():
            return str(value)
        case LoadedModel():
            return value.name
    return value
