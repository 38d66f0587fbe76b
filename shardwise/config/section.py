"""What every part of a config shares: it is frozen, and refuses keys that it does not know."""

import datetime
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, model_validator

from shardwise.wording import storable, suggestion

T = TypeVar("T")

OneOrMore = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str | int | float) else value),
]


def _as_place(value: Any) -> Any:
    if value == "":
        raise ValueError("it is empty. Is it an unset variable?")
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Place = Annotated[str, BeforeValidator(_as_place)]  # A local or remote path.


def _as_day(value: Any) -> Any:
    """Pydantic would take 20260301 for a Unix time."""
    if isinstance(value, datetime.date):
        return value.date() if isinstance(value, datetime.datetime) else value
    try:
        return datetime.date.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"{value!r} is not a date. Write it as YYYY-MM-DD") from None


Day = Annotated[datetime.date, BeforeValidator(_as_day)]

# Pydantic reads the start of a size and ignores the rest. A comma is taken only between groups of three digits.
_SIZE = re.compile(
    r"\s*(?P<number>[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|\d+(?:_\d+)*(?:\.\d+)?|\.\d+)\s*(?P<unit>[a-zA-Z]*)\s*"
)


def _as_size(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not (size := _SIZE.fullmatch(value)):
        raise ValueError(f"{value!r} is not a size. Give a number and a unit, such as 200MB or 1.5GiB")
    return re.sub("[,_]", "", size["number"]) + size["unit"]


Size = Annotated[ByteSize, BeforeValidator(_as_size)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in known and key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggestion(str(key), known)}")
        # A key with nothing under it, as when its lines are commented out, keeps its default.
        return {key: value for key, value in given.items() if value is not None}


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a feature's name is one of those in a config's list of names and shell patterns."""
    return any(storable(name) == pattern or fnmatchcase(storable(name), pattern) for pattern in patterns)
