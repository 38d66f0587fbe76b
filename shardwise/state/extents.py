"""The minimum and maximum of every feature in a batch, which let a rule skip features that cannot break it."""

from typing import NamedTuple, get_args

import numpy as np

from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, FeatureId, Kind
from shardwise.state.count_tables import FEATURE, FIELD, LABEL, NOWHERE, CountTables, Field
from shardwise.state.feature import Mark

_MARK_BITS = {mark: 1 << number for number, mark in enumerate(get_args(Mark))}


class Extent(NamedTuple):
    """An empty range runs from infinity to minus infinity, and so lies within any bounds."""

    kind_bits: int
    mark_bits: int
    shortest: float  # Of the cells that have a kind.
    longest: float
    fewest_steps: float
    most_steps: float
    low: float  # Of the finite numbers. Integers are rounded to doubles.
    high: float

    def has_only(self, kind: Kind) -> bool:
        return not self.kind_bits & ~(1 << KIND_CODES[kind])

    def has(self, mark: Mark) -> bool:
        return bool(self.mark_bits & _MARK_BITS[mark])


def extents(batch: Batch) -> dict[FeatureId, Extent]:
    """For each key of the batch. With thousands of features, this is far cheaper than a look at each column."""
    keys, _, tallies, bounds = CountTables.of(batch)
    fields = []
    for field in (Field.KIND, Field.MARK):
        rows = tallies[tallies[:, FIELD] == field]
        fields.append(np.bincount(rows[:, FEATURE], 1 << rows[:, LABEL], len(keys)).astype(int).tolist())
    for field in (Field.LENGTH, Field.STEPS):
        rows = tallies[tallies[:, FIELD] == field]
        for extreme, start in ((np.minimum, np.inf), (np.maximum, -np.inf)):
            extreme.at(ends := np.full(len(keys), start), rows[:, FEATURE], rows[:, LABEL].astype(float))
            fields.append(ends.tolist())
    numbers, of_numbers = np.full((len(keys), 2), [np.inf, -np.inf]), bounds[bounds[:, 1] == NOWHERE]
    numbers[of_numbers[:, FEATURE].astype(int)] = of_numbers[:, -2:]
    found = map(Extent._make, zip(*fields, *numbers.T.tolist(), strict=True))
    return {FeatureId.from_wire(*key): extent for key, extent in zip(keys, found, strict=True)}
