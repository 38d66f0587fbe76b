"""A mergeable sample of whole records: those with the smallest hashes, and the first value of each feature in them."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId, first_names, offsets_of
from shardwise.state.identity import whole_hashes

ROWS = 4096  # A segment of 1% of the records then has about 40 of them.
FEATURES = 256
TEXT_BYTES = 64
# For `bytes.translate`: A, a and 9 for capitals, small letters and digits, and ? for what is not ASCII.
CHARACTER_CLASSES = re.sub(
    rb"[^ -~]", b"?", re.sub(rb"\d", b"9", re.sub(b"[a-z]", b"a", re.sub(b"[A-Z]", b"A", bytes(range(256)))))
)


@dataclass(frozen=True, eq=False)
class SampledColumn:
    """For each sampled record a number, a text, or neither."""

    numbers: NDArray[np.float64]  # NaN where there is none.
    texts: NDArray[np.bytes_]  # Cut to TEXT_BYTES.
    is_text: NDArray[np.bool_]
    outlines: NDArray[np.bytes_] | None = None  # Where a text is a stand-in, the character classes of the true one.

    @property
    def written(self) -> NDArray[np.bytes_]:
        """Texts with the length and the shape of the true ones."""
        return self.texts if self.outlines is None else np.where(self.outlines == b"", self.texts, self.outlines)

    @staticmethod
    def empty(rows: int) -> "SampledColumn":
        return SampledColumn(np.full(rows, np.nan), np.zeros(rows, "S1"), np.zeros(rows, bool))

    @staticmethod
    def of_feature(batch: Batch, feature: FeatureId, rows: NDArray[np.intp]) -> "SampledColumn | None":
        """With stand-ins for personal data. None if no record has the feature."""
        column, original = batch.masked.column(feature), batch.original.column(feature)
        if not column or not original or not len(column.rows):
            return None
        sampled = SampledColumn.of(column, rows)
        if feature not in batch.personal:
            return sampled
        texts = SampledColumn.of(original, rows).texts
        classes = np.frombuffer(b"\0" + CHARACTER_CLASSES[1:], np.uint8)[texts.view(np.uint8)].view(texts.dtype)
        return replace(sampled, outlines=np.where(texts == sampled.texts, b"", classes))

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
        outlines = [np.zeros(len(part.texts), "S1") if part.outlines is None else part.outlines for part in parts]
        return SampledColumn(
            np.concatenate([part.numbers for part in parts])[rows],
            np.concatenate([part.texts for part in parts])[rows],
            np.concatenate([part.is_text for part in parts])[rows],
            np.concatenate(outlines)[rows] if any(part.outlines is not None for part in parts) else None,
        )


@dataclass(frozen=True, eq=False)
class RowSample:
    """`RowSample()` is the sample of no records. Copies of a record count as one. Feature lists are left out."""

    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))  # Ascending.
    columns: Mapping[FeatureId, SampledColumn] = field(default_factory=dict)
    records: int = 0  # All that it was drawn from.

    @staticmethod
    def of(batch: Batch) -> "RowSample":
        hashes, firsts = np.unique(whole_hashes(batch), return_index=True)
        rows = firsts[:ROWS]
        names = itertools.starmap(FeatureId.from_wire, batch.table.keys())
        first = first_names((each for each in names if not each.is_list and not each.is_personal), FEATURES)
        return RowSample(
            hashes[:ROWS].copy(),
            {name: column for name in first if (column := SampledColumn.of_feature(batch, name, rows))},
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
