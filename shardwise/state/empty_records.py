"""The one definition of an empty record, which `degenerate-record` reports and repeats and leaks leave out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from shardwise.records.columns import Columns, FeatureId, Kind
from shardwise.records.decoder import DecodedRecords
from shardwise.state.blank_pictures import blank_pictures
from shardwise.state.media import BoolArray
from shardwise.state.row_values import RowValues
from shardwise.state.sequences import TokenSequence

Emptiness: TypeAlias = Literal["padding", "repeats", "zeros", "blank picture", "blank text"]

_SPACE = ord(" ")  # No byte up to this one is visible.


class Marker(NamedTuple):
    """A flag with which the data marks some records, as `is_real_example` marks fillers with 0."""

    feature: FeatureId
    value: int

    def rows(self, records: Columns) -> BoolArray:
        return RowValues.of_numbers(records, self.feature).are_all(self.value)


def marked_rows(markers: Iterable[Marker], records: Columns) -> BoolArray:
    """For each row, whether any of the markers is set."""
    found: BoolArray = np.logical_or.reduce([np.zeros(len(records), bool), *(each.rows(records) for each in markers)])
    return found


class EmptyRows(NamedTuple):
    is_empty: BoolArray  # Whether no input holds anything.
    by_input: Mapping[tuple[FeatureId, Emptiness], BoolArray]  # A row has at most one of these for each input.


@dataclass(frozen=True)
class EmptyRecords:
    """A record is empty if some input is, and each of the others is empty or absent. `EmptyRecords()` finds none."""

    sequences: tuple[TokenSequence, ...] = ()
    vectors: tuple[tuple[FeatureId, Kind], ...] = ()  # And raw buffers. Zeros are no natural value of these.
    pictures: tuple[FeatureId, ...] = ()
    texts: tuple[FeatureId, ...] = ()
    neutral: tuple[tuple[FeatureId, Kind], ...] = ()  # Inputs whose zeros are no fault, but hold nothing either.
    others: tuple[FeatureId, ...] = ()  # Inputs that always count as holding something.
    unjudged: tuple[FeatureId, ...] = ()  # So do these, for which there was no room.
    has_metadata: bool = False  # Whether a few scalars were taken for notes on the inputs, and may be inputs too.

    def mask(self, records: DecodedRecords) -> BoolArray:
        """For each row, whether it is empty. The array is shared, and must not be changed."""
        return self.rows(records).is_empty

    def rows(self, records: DecodedRecords) -> EmptyRows:
        """The work is done once for each batch."""
        known = _found.setdefault(records, {})
        if self not in known:
            known[self] = self._find(records)
        return known[self]

    def _find(self, records: DecodedRecords) -> EmptyRows:
        found: dict[tuple[FeatureId, Emptiness], BoolArray] = {}
        for sequence in self.sequences:
            measured = sequence.measure(records)
            found[sequence.feature, "padding"] = measured.holds_nothing
            found[sequence.feature, "repeats"] = measured.repeats
        for feature, kind in self.vectors:
            found[feature, "zeros"] = RowValues.of(records, feature, kind).are_all(0)
        for feature in self.pictures:
            found[feature, "blank picture"] = blank_pictures(records, feature)
        for feature in self.texts:
            found[feature, "blank text"] = _are_blank(RowValues.of(records, feature, "bytes"))
        found = {key: rows for key, rows in found.items() if rows.any()}
        return EmptyRows(self._whole(records, found) if found else np.zeros(len(records), bool), found)

    def _whole(self, records: DecodedRecords, found: Mapping[tuple[FeatureId, Emptiness], BoolArray]) -> BoolArray:
        is_empty: BoolArray = np.logical_or.reduce(list(found.values()))
        judged = [*(each.feature for each in self.sequences), *dict(self.vectors), *self.pictures, *self.texts]
        zeros = {feature: RowValues.of(records, feature, kind).are_all(0) for feature, kind in self.neutral}
        for feature in [*judged, *zeros, *self.others, *self.unjudged]:
            if is_empty.any() and (column := records.column(feature)):
                holds = np.zeros(len(records), bool)
                holds[column.rows[(column.steps if feature.is_list else column.lengths) > 0]] = True
                for rows in (
                    [zeros[feature]] if feature in zeros else (found[key] for key in found if key[0] == feature)
                ):
                    holds &= ~rows
                is_empty = is_empty & ~holds
        return is_empty


_found: WeakKeyDictionary[DecodedRecords, dict[EmptyRecords, EmptyRows]] = WeakKeyDictionary()


def _are_blank(text: RowValues) -> BoolArray:
    """The texts are read whole only if one of them starts and ends with white space."""
    found: BoolArray = text.is_present & (text.sizes == 0)
    rows = np.flatnonzero(text.sizes)
    ends = np.maximum(text.values[text.offsets[rows]], text.values[text.offsets[rows + 1] - 1])
    if (ends <= _SPACE).any():
        is_visible = text.values[: text.offsets[-1]] > _SPACE
        found[rows] = ~np.logical_or.reduceat(is_visible, text.offsets[rows])
    return found
