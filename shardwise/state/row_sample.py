"""A mergeable sample of whole records: those with the smallest hashes, and the first value of each feature in them."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId, first_names, offsets_of
from shardwise.records.fingerprints import fingerprints

ROWS = 4096  # A segment of 1% of the records then has about 40 of them.
FEATURES = 256
TEXT_BYTES = 64


@dataclass(frozen=True, eq=False)
class SampledColumn:
    """For each sampled record a number, a text, or neither."""

    numbers: NDArray[np.float64]  # NaN where there is none.
    texts: NDArray[np.bytes_]  # Cut to TEXT_BYTES.
    is_text: NDArray[np.bool_]

    @staticmethod
    def empty(rows: int) -> "SampledColumn":
        return SampledColumn(np.full(rows, np.nan), np.zeros(rows, "S1"), np.zeros(rows, bool))

    @staticmethod
    def of(column: Column, rows: NDArray[np.intp]) -> "SampledColumn":
        numbers, texts, is_text = np.full(len(rows), np.nan), np.zeros(len(rows), "S1"), np.zeros(len(rows), bool)
        cells = np.minimum(column.rows.searchsorted(rows), len(column.rows) - 1)
        has_value = (column.rows[cells] == rows) & (column.lengths[cells] > 0)
        for kind, code in KIND_CODES.items():
            if not (is_kind := has_value & (column.kinds[cells] == code)).any():
                continue
            firsts = offsets_of(column.lengths * (column.kinds == code))[cells[is_kind]]
            if kind != "bytes":
                with np.errstate(invalid="ignore"):  # A signalling NaN.
                    numbers[is_kind] = (column.ints if kind == "int64" else column.floats)[firsts]
            else:
                starts = _starts(column, firsts)
                texts, is_text = texts.astype(starts.dtype), is_kind
                texts[is_kind] = starts
        return SampledColumn(numbers, texts, is_text)

    @staticmethod
    def joined(parts: list["SampledColumn"], rows: NDArray[np.intp]) -> "SampledColumn":
        return SampledColumn(
            np.concatenate([part.numbers for part in parts])[rows],
            np.concatenate([part.texts for part in parts])[rows],
            np.concatenate([part.is_text for part in parts])[rows],
        )


@dataclass(frozen=True, eq=False)
class RowSample:
    """`RowSample()` is the sample of no records. Copies of a record count as one. Feature lists are left out."""

    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))  # Ascending.
    columns: Mapping[FeatureId, SampledColumn] = field(default_factory=dict)
    records: int = 0  # All that it was drawn from.

    @staticmethod
    def of(batch: Batch) -> "RowSample":
        words, is_hashed = fingerprints(batch.records, (), batch.limits.nesting)
        hashes, firsts = np.unique(words[is_hashed, 0], return_index=True)
        rows = np.flatnonzero(is_hashed)[firsts[:ROWS]]
        names = itertools.starmap(FeatureId.from_wire, batch.table.keys())
        columns = (batch.column(name) for name in first_names((each for each in names if not each.is_list), FEATURES))
        return RowSample(
            hashes[:ROWS].copy(),
            {each.feature: SampledColumn.of(each, rows) for each in columns if each and len(each.rows)},
            len(batch),
        )

    @staticmethod
    def merge(samples: Iterable["RowSample"]) -> "RowSample":
        parts = [RowSample(), *samples]
        hashes, firsts = np.unique(np.concatenate([part.hashes for part in parts]), return_index=True)
        columns = {
            name: SampledColumn.joined(
                [part.columns.get(name) or SampledColumn.empty(len(part.hashes)) for part in parts], firsts[:ROWS]
            )
            for name in first_names({name for part in parts for name in part.columns}, FEATURES)
        }
        return RowSample(hashes[:ROWS].copy(), columns, sum(part.records for part in parts))


def _starts(column: Column, values: NDArray[np.int64]) -> NDArray[np.bytes_]:
    """The first bytes of these strings."""
    starts, sizes = column.data_offsets[values], np.diff(column.data_offsets)[values]
    if not (width := min(int(sizes.max()), TEXT_BYTES)):
        return np.zeros(len(values), "S1")
    places = np.arange(width)
    padded = column.data.take(starts[:, None] + places, mode="clip") * (places < sizes[:, None])
    texts: NDArray[np.bytes_] = padded.view(f"S{width}")[:, 0]
    return texts
