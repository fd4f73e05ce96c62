"""The cache key of a stage, and whether sessions may share its result, from its arguments."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, timedelta
from enum import Enum
from numbers import Number
from pathlib import PurePath
from typing import Any

import msgspec

from ewom_core.data.dataset import Dataset
from ewom_core.sentiment.models.base import SentimentModel
from ewom_core.sentiment.models.registry import BUILTIN_MODELS


@dataclass(frozen=True, slots=True, eq=False)
class _Identity:
    """Compares ``target`` by identity, and keeps it alive so that its id is not reused."""

    target: object

    def __hash__(self) -> int:
        return id(self.target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.target is self.target


class KeyBuilder:
    """Builds a key from arguments, and tracks whether all of them are public.

    Scalars, containers, options and frozen dataclasses are compared by value, and models by name
    and version. Datasets, results of earlier stages and all other objects are compared by
    identity, so no table is ever hashed.

    Args:
        stage_results: By ``id``, whether each result of an earlier stage is shared.
    """

    def __init__(self, stage_results: Mapping[int, bool]) -> None:
        self._stage_results = stage_results
        self.is_public = True
        """False once an argument may hold the user's data or models."""

    def build_key(self, value: Any) -> Hashable:
        """Return a hashable key that is equal only for interchangeable values."""
        match value:
            case None | str() | Number() | date() | timedelta() | Enum():
                return value
            case bytes() | PurePath():
                self.is_public = False
                return value
            case SentimentModel():
                self.is_public &= value.name in BUILTIN_MODELS
                return SentimentModel, value.name, value.version
            case _ if id(value) in self._stage_results:
                self.is_public &= self._stage_results[id(value)]
                return _Identity(value)
            case Dataset():
                self.is_public &= value.simulated
                return _Identity(value)
            case tuple() | list():
                return tuple(map(self.build_key, value))
            case set() | frozenset():
                return frozenset(map(self.build_key, value))
            case Mapping():
                return self.build_key(list(value.items()))
            case msgspec.Struct():
                return self.build_key([type(value).__name__, *msgspec.structs.astuple(value)])
            case _ if _is_value_dataclass(value):
                members = [getattr(value, each.name) for each in fields(value) if each.init]
                return id(type(value)), self.build_key(members)
        self.is_public = False
        return _Identity(value)


def _is_value_dataclass(value: Any) -> bool:
    parameters: Any = getattr(type(value), "__dataclass_params__", None)
    return is_dataclass(type(value)) and parameters.frozen and parameters.eq
