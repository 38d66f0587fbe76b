"""Applies a plan to a batch of records."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise.errors import ShardwiseError
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId
from shardwise.records.faults import QUIRKS, Fault
from shardwise.rewriting.block import Block
from shardwise.rewriting.counts import AppliedChange
from shardwise.rewriting.normalizing.cells import UNTYPED, FeatureCells, Ints, cast_column
from shardwise.rewriting.normalizing.items import completed_by, lists_with_gaps, with_every_item
from shardwise.rewriting.normalizing.lengths import rows_with_lengths, unrelated_rows
from shardwise.rewriting.normalizing.plan import FeaturePlan, NormalizePlan
from shardwise.rewriting.outcomes import RecordOutcomes
from shardwise.scanner.rewriting import Splicer
from shardwise.summary.schemas.curated import Bounds, describe_bounds
from shardwise.wording import printable

DAMAGE_REASONS = _NOT_PROTO, _NOT_EXAMPLE, _OTHER_MESSAGE, _TOO_SPARSE = (
    "is not a valid proto",
    "is in a shard that holds no Examples",
    "is some other message",
    f"is {Fault.TOO_SPARSE.value}",
)


def normalize_batch(batch: Batch, plan: NormalizePlan, outcomes: RecordOutcomes) -> Block:
    """The records that are kept. One that needs no change is copied as it is."""
    if batch.shard.path in plan.other_shards:
        outcomes.reject(np.arange(len(outcomes.is_kept)), _NOT_EXAMPLE)
        return Block.of(batch.chunk, outcomes.is_kept)
    outcomes.reject(np.flatnonzero(batch.has_fault(Fault.OTHER_MESSAGE)), _OTHER_MESSAGE)
    outcomes.reject(np.flatnonzero(batch.has_fault(Fault.TOO_SPARSE)), _TOO_SPARSE)
    outcomes.reject(np.flatnonzero(~batch.is_decoded), _NOT_PROTO)
    plan.choice.apply(batch, outcomes)
    editor = _Editor(batch, outcomes, plan.drops_stray_fields, plan.writes_lists)
    for feature in plan.dropped:
        if column := batch.column(feature):
            editor.remove(feature, column.rows.astype(np.int64), "dropped")
    for feature_plan in plan.features:
        _FeatureEditor(editor, feature_plan).edit()
    return editor.finish()


def repaired(batch: Batch, plans: Iterable[FeaturePlan], writes_lists: bool, outcomes: RecordOutcomes) -> Block:
    """The records as checks should see them once repaired: a renamed feature is there under each of its names."""
    editor = _Editor(batch, outcomes, False, writes_lists, mends_encoding=False)
    for plan in plans:
        _FeatureEditor(editor, plan, keeps_names=True).edit()
    return editor.finish()


class _Editor:
    """Its rows are the batch's, which unlike those of `RecordOutcomes` leave out payloads that are not valid protos."""

    def __init__(
        self,
        batch: Batch,
        outcomes: RecordOutcomes,
        drops_stray_fields: bool,
        writes_lists: bool,
        mends_encoding: bool = True,
    ) -> None:
        self.batch = batch
        self.splicer = Splicer(len(batch), drops_stray_fields, writes_lists)
        self.item_counts = batch.item_counts()
        self._outcomes = outcomes
        self._records = np.flatnonzero(batch.is_decoded)
        for quirk in QUIRKS if mends_encoding and batch.fault_codes.any() else ():
            rows = batch.rows_with(quirk)
            if quirk is Fault.STRAY_FIELD and not drops_stray_fields:
                self.note(rows, None, "kept with a field that TensorFlow refuses; see normalize.drop_stray_fields")
            else:
                self.splicer.mend(rows)
                self.note(rows, None, "encoded anew for TensorFlow's parser")

    def note(self, rows: Ints, feature: FeatureId | None, action: str) -> None:
        self._outcomes.note(self._records[rows], AppliedChange(feature, action))

    def reject(self, rows: Ints, reason: str) -> None:
        self._outcomes.reject(self._records[rows], reason)

    def remove(self, feature: FeatureId, rows: Ints, action: str) -> None:
        self.splicer.remove(feature.wire_name, feature.is_list, rows)
        self.note(rows, feature, action)

    def finish(self) -> Block:
        batch, wanted = self.batch, self._outcomes.is_kept[self._records]
        (window, offset, _), frames = batch.records, batch.frames.view(np.uint8)
        data, packed = self.splicer.splice(window, offset, frames, wanted.view(np.uint8), batch.limits.nesting)
        sizes = np.frombuffer(packed, np.int64)
        self.reject(np.flatnonzero(wanted & (sizes == 0)), "has an unknown field in a feature that must change")
        return Block(batch.shard.split, batch.shard.number, batch.chunk.first_index, data, sizes[sizes > 0])


class _FeatureEditor:
    def __init__(self, editor: _Editor, plan: FeaturePlan, keeps_names: bool = False) -> None:
        self._editor = editor
        self._keeps_names = keeps_names
        self._plan = plan
        self._feature = plan.feature
        self._is_changed = np.zeros(len(editor.batch), bool)
        self._has_items = plan.feature.is_list and editor.item_counts.any()

    def edit(self) -> None:
        plan, batch = self._plan, self._editor.batch
        cells = FeatureCells.constant(plan.kind, np.empty(0, np.int64), [])
        for column in filter(None, map(batch.column, plan.sources)):
            cells = self._merge(cells, self._read(column), column.feature)
        cells = self._respell(cells)
        cells = self._fill(cells)
        cells = self._fit(cells)
        self._reject_misfits(cells)
        if self._keeps_names:
            for name in {self._feature, *plan.sources}:
                cells.put(self._editor.splicer, name)
        elif self._is_changed.any():
            cells.select(self._is_changed[cells.rows]).put(self._editor.splicer, self._feature)

    def _change(self, rows: Ints, action: str, feature: FeatureId | None = None) -> None:
        self._is_changed[rows] = True
        self._editor.note(rows, feature or self._feature, action)

    def _read(self, column: Column) -> FeatureCells:
        """The column in the plan's kind, less the records in which a feature has no kind."""
        plan = self._plan
        cells, inexact, impossible = cast_column(column, plan.kind)
        for kind, code in KIND_CODES.items():
            if kind != plan.kind and (is_kind := column.kinds == code).any():
                self._change(cells.owners[is_kind], f"cast from {kind} to {plan.kind}")
        self._editor.reject(impossible, f"{self._feature} has a value that is no {plan.kind}")
        if plan.is_lossy:
            self._change(inexact, "rounded")
        else:
            self._editor.reject(inexact, f"{self._feature} has a value that {plan.kind} cannot hold exactly")
        if plan.feature.is_list or column.kinds.all():
            return cells
        if not self._keeps_names:
            self._editor.remove(column.feature, cells.rows[column.kinds == 0], "a key with no kind, removed")
        return cells.select(column.kinds != 0)

    def _merge(self, cells: FeatureCells, more: FeatureCells, source: FeatureId) -> FeatureCells:
        if source != self._feature and not self._keeps_names:
            self._editor.splicer.remove(source.wire_name, source.is_list, more.rows)
            self._change(more.rows, f"renamed to {self._feature}", source)
        if not len(cells.rows):
            return more
        if self._has_items:
            cells = completed_by(cells, more, self._editor.item_counts)
            more = completed_by(more, cells, self._editor.item_counts)
        shared, ours, theirs = np.intersect1d(cells.rows, more.rows, assume_unique=True, return_indices=True)
        pairs = zip(_by_row(cells.select(ours)), _by_row(more.select(theirs)), strict=True)
        differ = np.array([first != second for first, second in pairs], bool)
        self._editor.reject(shared[differ], f"{source} is to become {self._feature}, which has other values")
        return cells.plus(more.select(~np.isin(more.rows, shared)))

    def _respell(self, cells: FeatureCells) -> FeatureCells:
        if not self._plan.spellings:
            return cells
        rare, common = (pa.array(side, cells.pool.type) for side in zip(*self._plan.spellings, strict=True))
        places = pc.index_in(cells.pool, rare)
        self._change(cells.rows_with(places.is_valid().to_numpy(zero_copy_only=False)), "given the common spelling")
        return replace(cells, pool=pc.coalesce(common.take(places), cells.pool))

    def _fill(self, cells: FeatureCells) -> FeatureCells:
        """Also keeps the true lengths, which for a filled value is 0."""
        plan = self._plan
        if plan.fill is not None and not self._feature.is_list:
            absent = self._absent_from(cells)
            cells = cells.plus(
                replace(FeatureCells.constant(plan.kind, absent, []), lengths=np.full(len(absent), UNTYPED))
            )
        if plan.fill is not None and self._has_items:
            cells = with_every_item(cells, self._editor.item_counts)
        if plan.length_feature:
            self._keep_lengths(cells, plan.length_feature)
        if plan.fill is None:
            return cells
        self._change(
            cells.owners[cells.lengths == UNTYPED], "filled" if plan.fill else "no value, written as an empty list"
        )
        return cells.filled(plan.fill)

    def _keep_lengths(self, cells: FeatureCells, name: FeatureId) -> None:
        """A length that is already there is the true one, from an earlier run. Anything else there stops the run."""
        if column := self._editor.batch.column(name):
            if len(unrelated := unrelated_rows(column, cells, self._plan)):
                place = self._editor.batch.location(int(unrelated[0]))
                raise ShardwiseError(
                    f"A rule keeps the length of {self._feature} as {name}, but the data already has a feature of that"
                    f" name that is not its length ({printable(place.shard)}, record {place.record})."
                    " Nothing was written. Give `keep_length_as` another name."
                )
            cells = cells.select(~np.isin(cells.rows, column.rows[rows_with_lengths(column)]))
        ones = np.ones(len(cells.lengths), np.int64)
        lengths = FeatureCells(
            "int64", cells.rows, cells.steps, np.cumsum(ones) - 1, ones, pa.array(np.maximum(cells.lengths, 0))
        )
        lengths.put(self._editor.splicer, name)
        self._editor.note(cells.rows, name, f"added, as the length of {self._feature}")

    def _fit(self, cells: FeatureCells) -> FeatureCells:
        low, high = self._plan.lengths
        if self._plan.truncates:
            self._change(cells.owners[cells.lengths > high], f"truncated to {high:,}")
            cells = replace(cells, lengths=np.minimum(cells.lengths, int(high)))
        is_short = (cells.lengths < low) & (cells.lengths != UNTYPED)
        if self._plan.pad is not None and is_short.any():
            self._reject_empty(cells)
            self._change(cells.owners[is_short], f"padded to {low:,}")
            cells = cells.padded(low, self._plan.pad)
        return cells

    def _reject_misfits(self, cells: FeatureCells) -> None:
        plan, reject = self._plan, self._editor.reject
        if "absent" in plan.rejects or self._editor.batch.shard.split in plan.required_in:
            reject(self._absent_from(cells), f"{self._feature} is absent")
        if "absent" in plan.rejects and self._has_items:
            reject(lists_with_gaps(cells, self._editor.item_counts), f"{self._feature} is absent from an item")
        self._reject_empty(cells)
        if "non_finite" in plan.rejects and plan.kind == "float":
            reject(cells.rows_with(~np.isfinite(cells.pool.to_numpy())), f"{self._feature} is not finite")
        is_odd = _outside(cells.lengths, plan.lengths) & (cells.lengths != UNTYPED)
        reject(cells.owners[is_odd], f"{self._feature} does not have {describe_bounds(plan.lengths)} values")
        reject(
            cells.rows[_outside(cells.steps, plan.steps)],
            f"{self._feature} does not have {describe_bounds(plan.steps)} steps",
        )

    def _reject_empty(self, cells: FeatureCells) -> None:
        if "empty" in self._plan.rejects:
            self._editor.reject(cells.owners[cells.lengths == 0], f"{self._feature} is empty")

    def _absent_from(self, cells: FeatureCells) -> Ints:
        return np.setdiff1d(np.arange(len(self._is_changed)), cells.rows, assume_unique=True)


def _by_row(cells: FeatureCells) -> list[str]:
    """Each row's cells as text, in which NaN equals itself."""
    values, lengths = iter(cells.values().to_pylist()), iter(cells.lengths.tolist())
    rows = [[next(lengths) for _ in range(steps)] for steps in cells.steps.tolist()]
    return [repr([(length, [next(values) for _ in range(length)]) for length in row]) for row in rows]


def _outside(sizes: Ints, bounds: Bounds) -> NDArray[np.bool_]:
    return (sizes < bounds[0]) | (sizes > bounds[1])
