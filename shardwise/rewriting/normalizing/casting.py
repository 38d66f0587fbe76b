"""Casts values from one kind to another, and says which did not survive."""

import re
from decimal import Decimal
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise.records.columns import Kind

Scalar: TypeAlias = int | float | bytes

ARROW_TYPES: dict[Kind, pa.DataType] = {"int64": pa.int64(), "float": pa.float32(), "bytes": pa.large_binary()}

_NUMBER = re.compile(rb"\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?|nan|inf(inity)?)\s*", re.IGNORECASE)
_PADDED = re.compile(rb"\s|^\+|^-?0\d")  # As in the postal code 007, whose text says more than its number.


class Cast(NamedTuple):
    """An `inexact` value was rounded. An `impossible` one has no counterpart at all, and is a zero."""

    values: pa.Array
    inexact: NDArray[np.bool_]
    impossible: NDArray[np.bool_]


def cast(values: pa.Array, source: Kind, target: Kind) -> Cast:
    never = np.zeros(len(values), bool)
    if source == target or not len(values):
        return Cast(values if source == target else pa.array([], ARROW_TYPES[target]), never, never)
    if target == "bytes":
        return Cast(_to_text(values, source), never, never)
    if source == "bytes":
        return _from_text(values, target)
    numbers = values.to_numpy()
    if target == "float":
        floats = numbers.astype(np.float32)
        back, fits = _to_ints(floats)
        return Cast(pa.array(floats), ~fits | (back != numbers), never)
    ints, fits = _to_ints(np.rint(numbers))
    return Cast(pa.array(ints), fits & (np.rint(numbers) != numbers), ~fits)


def parse_scalar(text: bytes, kind: Kind) -> tuple[Scalar | None, bool]:
    """The value that the text stands for, or None if there is none, and whether the conversion is lossless."""
    if kind == "bytes":
        return text, True
    if not _NUMBER.fullmatch(text):
        return None, False
    number, is_plain = Decimal(text.decode().strip()), not _PADDED.search(text)
    if kind == "int64":
        fits = number.is_finite() and -(2**63) <= round(number) < 2**63
        return (round(number), is_plain and round(number) == number) if fits else (None, False)
    with np.errstate(over="ignore"):
        rounded = np.float32(float(number))
    if number.is_finite() and not np.isfinite(rounded):
        return None, False
    return float(rounded), is_plain and (number.is_nan() or number in (Decimal(str(rounded)), Decimal(float(rounded))))


def _to_ints(floats: NDArray[np.float32]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    fits = (floats >= -(2.0**63)) & (floats < 2.0**63)
    return np.where(fits, floats, np.float32(0)).astype(np.int64), fits


def _to_text(values: pa.Array, kind: Kind) -> pa.Array:
    """The shortest text that reads back as the number. A whole float is written as the integer that it equals."""
    text = values.cast(pa.large_string())
    if kind == "float":
        floats = values.to_numpy()
        ints, fits = _to_ints(floats)
        is_whole = fits & (np.rint(floats) == floats) & ~((floats == 0) & np.signbit(floats))
        text = pc.if_else(pa.array(is_whole), pa.array(ints).cast(pa.large_string()), text)
    return text.cast(pa.large_binary())


def _from_text(values: pa.Array, kind: Kind) -> Cast:
    encoded = values.dictionary_encode()
    numbers, exact = zip(*(parse_scalar(text, kind) for text in encoded.dictionary.to_pylist()), strict=True)
    places = encoded.indices.to_numpy()
    impossible = np.array([number is None for number in numbers])[places]
    parsed = pa.array([0 if number is None else number for number in numbers], ARROW_TYPES[kind])
    return Cast(parsed.take(encoded.indices), ~np.array(exact)[places] & ~impossible, impossible)
