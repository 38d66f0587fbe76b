"""Distinguishes lengths that an earlier `keep_length_as` wrote from an unrelated feature of the same name."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise.records.columns import KIND_CODES, Column, offsets_of
from shardwise.rewriting.normalizing.casting import ARROW_TYPES, Scalar
from shardwise.rewriting.normalizing.cells import FeatureCells, Ints
from shardwise.rewriting.normalizing.plan import FeaturePlan


def rows_with_lengths(column: Column) -> NDArray[np.bool_]:
    """For each of the column's rows, whether it says anything. A feature list of no steps does."""
    has_kind = ~column.untyped_rows()
    return has_kind | (column.steps == 0) if column.feature.is_list else has_kind


def unrelated_rows(column: Column, cells: FeatureCells, plan: FeaturePlan) -> Ints:
    """The rows in which the column is not what this plan could have written as the lengths of the cells."""
    rows = column.rows.astype(np.int64)
    steps = column.steps.astype(np.int64) if column.feature.is_list else np.ones(len(rows), np.int64)
    is_int = column.kinds == KIND_CODES["int64"]
    starts = offsets_of(column.lengths * is_int)[:-1]
    kept = FeatureCells("int64", rows, steps, starts, column.lengths.astype(np.int64) * is_int, column.values("int64"))
    kept = kept.select(rows_with_lengths(column))
    if len(odd := np.union1d(kept.owners[kept.lengths != 1], np.setdiff1d(kept.rows, cells.rows))):
        return odd
    cells = cells.select(np.isin(cells.rows, kept.rows))
    if (cells.steps != kept.steps).any():
        return np.compress(cells.steps != kept.steps, kept.rows)

    claimed, actual = kept.values().to_numpy(), np.maximum(cells.lengths, 0)
    low, high = plan.lengths
    pads = [] if plan.pad is None else [plan.pad]
    was_cut = (claimed > actual) & (actual == high) & plan.truncates
    was_padded = (claimed >= 0) & (claimed < actual) & (actual == low) & _ends_in(cells, claimed, pads)
    was_filled = (claimed == 0) & bool(plan.fill) & _ends_in(cells, claimed, [*(plan.fill or ()), *pads])
    return np.compress(~((claimed == actual) | was_cut | was_padded | was_filled), kept.owners)


def _ends_in(cells: FeatureCells, starts: Ints, values: list[Scalar]) -> NDArray[np.bool_]:
    """Whether each cell holds only these values from its `starts` on."""
    is_given = pc.is_in(cells.pool, value_set=pa.array(values, ARROW_TYPES[cells.kind]))
    others, lengths = offsets_of(~is_given.to_numpy(zero_copy_only=False)), np.maximum(cells.lengths, 0)
    is_clear: NDArray[np.bool_] = others[cells.starts + lengths] == others[cells.starts + np.clip(starts, 0, lengths)]
    return is_clear
