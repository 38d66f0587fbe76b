"""Slices of a batch, named as TFDV's feature-value slicer names them."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, FeatureId
from shardwise.wording import storable

WHOLE = "All Examples"
MAX_SLICES = 100

Slicer = Mapping[str, Sequence[str] | None]  # The values of each feature to slice by, or None for all.


def slice_rows(batch: Batch, slicers: Sequence[Slicer]) -> dict[str, list[int]]:
    """A record is in a slice for each combination of its values."""
    found = defaultdict(set)
    for slicer in slicers:
        labels = [_labels(batch, name, slicer[name]) for name in sorted(slicer)]
        for row in set.intersection(*map(set, labels)):
            for combination in itertools.product(*(by_row[row] for by_row in labels)):
                found["_".join(combination)].add(row)
    return {name: sorted(rows) for name, rows in found.items()}


def sliced(batch: Batch, rows: Sequence[int]) -> Batch:
    return Batch(replace(batch.chunk, frames=batch.frames[np.array(rows)]), batch.limits)


def spellings(wanted: str) -> set[str]:
    """What a value in the config may be called in a slice's name: as text, as a float32 or as an integer."""
    found = {wanted}
    with suppress(ValueError):
        found.add(_text(float(wanted)))
        found.add(str(int(re.sub(r"\.0*$", "", wanted))))
    return found


def label(name: str, text: str) -> str:
    """One feature's part of a slice's name."""
    return storable(f"{name}_{text[:200]}")


def _labels(batch: Batch, name: str, wanted: Sequence[str] | None) -> dict[int, set[str]]:
    numbers = {text for each in wanted or () for text in spellings(each)}
    by_row = defaultdict(set)
    feature = FeatureId(name)
    for (row, value), (_, shown) in zip(_values(batch.original, feature), _values(batch.masked, feature), strict=True):
        if wanted is None or _text(value) in (wanted if isinstance(value, bytes) else numbers):
            by_row[row].add(label(name, _text(shown)))
    return by_row


def _text(value: bytes | int | float) -> str:
    if isinstance(value, float):
        with np.errstate(over="ignore"):
            return str(float(str(np.float32(value))))  # The shortest decimal that gives this float32.
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _values(batch: Batch, feature: FeatureId) -> Iterator[tuple[int, bytes | int | float]]:
    if column := batch.column(feature):
        for kind, code in KIND_CODES.items():
            rows = np.repeat(column.rows, column.lengths * (column.kinds == code))
            yield from zip(rows.tolist(), column.values(kind).to_pylist(), strict=True)
