"""Edits of a ranking list's items. They differ from feature lists in that a step with no kind means absent."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from shardwise.rewriting.normalizing.cells import UNTYPED, FeatureCells, Ints, ranges


def with_every_item(cells: FeatureCells, item_counts: Ints) -> FeatureCells:
    """With a cell of no kind for each item of the lists in which no item has the feature."""
    rows = np.setdiff1d(np.flatnonzero(item_counts), cells.rows, assume_unique=True)
    zeros = np.zeros(item_counts[rows].sum(), np.int64)
    return cells.plus(FeatureCells(cells.kind, rows, item_counts[rows], zeros, zeros + UNTYPED, cells.pool[:0]))


def completed_by(cells: FeatureCells, other: FeatureCells, item_counts: Ints) -> FeatureCells:
    """With the other's values in the items that have none of their own."""
    shared = np.intersect1d(cells.rows, other.rows, assume_unique=True)
    shared = shared[item_counts[shared] > 0]
    ours, theirs = (ranges(np.searchsorted(each.owners, shared), item_counts[shared]) for each in (cells, other))
    is_lacking = cells.lengths[ours] == UNTYPED
    ours, theirs, starts, lengths = ours[is_lacking], theirs[is_lacking], cells.starts.copy(), cells.lengths.copy()
    starts[ours], lengths[ours] = other.starts[theirs] + len(cells.pool), other.lengths[theirs]
    return replace(cells, starts=starts, lengths=lengths, pool=pa.concat_arrays([cells.pool, other.pool]))


def lists_with_gaps(cells: FeatureCells, item_counts: Ints) -> Ints:
    """The lists in which some item lacks the feature."""
    rows = cells.owners[cells.lengths == UNTYPED]
    return np.compress(item_counts[rows] > 0, rows)
