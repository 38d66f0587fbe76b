"""The records that broke what had always held. A night stores this, so that `head --finding` can print them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.state.row_sample import SampledColumn
from shardwise.state.rules import Rows
from shardwise.summary.feature import Value
from shardwise.summary.patterns import shape_of, text_of


class Suspects(NamedTuple):
    """Records by the first value of a feature. `values` are the two bounds, the values or the shapes."""

    name: str
    test: Literal["missing", "present", "outside", "among", "shaped"]
    values: Sequence[Value] = ()
    segment: tuple[str, Value] | None = None

    def __call__(self, batch: Batch) -> Rows:
        column = _column(batch, self.name)
        if self.test == "outside":
            low, high = map(float, self.values)
            is_suspect = (column.numbers < low) | (column.numbers > high)
        elif self.test == "among":
            is_suspect = _is_among(column, self.values)
        elif self.test == "shaped":
            is_suspect = column.is_text & np.isin(list(map(shape_of, column.written.tolist())), self.values)
        else:
            is_suspect = (column.is_text | ~np.isnan(column.numbers)) == (self.test == "present")
        if self.segment:
            is_suspect &= _is_among(_column(batch, self.segment[0]), self.segment[1:])
        return np.flatnonzero(is_suspect)


def _column(batch: Batch, name: str) -> SampledColumn:
    return SampledColumn.of_feature(batch, FeatureId(name), np.arange(len(batch))) or SampledColumn.empty(len(batch))


def _is_among(column: SampledColumn, values: Sequence[Value]) -> NDArray[np.bool_]:
    if not isinstance(values[0], str):
        return np.isin(column.numbers, values)
    return column.is_text & np.isin(list(map(text_of, column.texts.tolist())), values)
