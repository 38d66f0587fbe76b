"""How well one feature alone predicts the label: a quick look at the sample, and a score from the full counts."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.records.columns import Column, FeatureId
from shardwise.records.values import MINUS_ONE, ZERO, hash_numbers
from shardwise.state.joint_counts import PRESENCE, JointCounts, Predictor, Reading, Target, numbers_of
from shardwise.state.key_counts import KeyCounts, run_starts
from shardwise.state.sampling import Sample
from shardwise.summary.roles import Role

MAX_PREDICTORS = 32

_ROWS = 256  # Of the commonest class, and as many of the others, for the quick look.
_READINGS: dict[Role, Reading] = {"quantity": "number", "calendar": "number", "category": "category"}


def quartiles(label: Column) -> tuple[float, ...]:
    """Where to cut a quantity into classes. None if most of it is one value, which says nothing of the rest."""
    numbers = np.sort(numbers_of(label)[1])
    cuts = np.unique(numbers[[len(numbers) // 4, len(numbers) // 2, 3 * len(numbers) // 4]]) if len(numbers) else ()
    return tuple(map(float, cuts)) if len(cuts) > 1 else ()


def suspects(target: Target, sample: Sample, roles: Mapping[FeatureId, Role]) -> Target:
    """With the features that may give the label away, the likeliest first.

    In the order of such a feature, neighbours have the same class. If the sample is too small or too sorted to show
    that, every feature may.
    """
    rows, classes = target.classes(sample)
    label = sample.column(target.label.feature)
    if not label or len(rows) <= thresholds.MAJORITY * np.count_nonzero(label.lengths):
        return target  # Most records have several classes.
    found = KeyCounts.of(classes)
    usual = found.keys[found.counts.argmax()]
    order = np.argsort(hash_numbers(rows))  # Ties must not keep the order of sorted data.
    rows, classes = rows[order], classes[order]
    is_usual = classes == usual
    is_kept = np.where(is_usual, np.cumsum(is_usual), np.cumsum(~is_usual)) <= _ROWS * max(1, len(found) // 16)
    rows, classes = rows[is_kept], classes[is_kept]
    counts = KeyCounts.of(classes).counts
    needed = len(counts) - 1
    by_chance = len(rows) - np.sum(counts**2) / len(rows) - needed
    is_blind = by_chance < thresholds.LEAK_SAMPLE_CHANGES
    if is_blind and target.cuts:
        return target

    def scored() -> Iterator[tuple[float, Predictor]]:
        for feature, role in roles.items():
            if not (column := sample.column(feature)):
                continue
            if not is_blind and len(column.rows) < thresholds.MAJORITY * (found.counts.sum() - found.counts.max()):
                continue  # Too few records have it.
            is_scalar = not feature.is_list and column.lengths.max() <= 1
            predictor = Predictor(feature, _READINGS.get(role, "presence") if is_scalar else "presence")
            if (
                predictor.reading == "presence"
                and (not is_blind or len(found) > 2)
                and _is_complete(column, len(sample))
            ):
                continue
            codes = predictor.codes(sample)[rows]
            if not (is_blind or codes.min() < codes.max()):
                continue
            order = np.argsort(codes, kind="stable")
            changes = np.count_nonzero(np.diff(classes[order])) - 2 * needed
            if is_blind:
                yield np.count_nonzero(np.diff(codes[order])) + changes * len(rows), predictor  # Flags come first.
            elif changes <= thresholds.LEAK_NEIGHBOURS * by_chance:
                yield changes, predictor

    is_rare = is_blind and len(found) <= 2 and len(sample) > _ROWS
    return target._replace(
        predictors=tuple(each for _, each in sorted(scored())), usual=int(usual) if is_rare else None
    )


def _is_complete(column: Column, records: int) -> bool:
    has_gaps = not column.lengths.all() or not np.diff(column.data_offsets).all()
    return len(column.rows) == records and not has_gaps


class Prediction(NamedTuple):
    """The result of the best rule that reads one feature."""

    records: int
    errors: int
    baseline: int  # The errors of always predicting the commonest class.
    classes: int
    values: int
    is_by_presence: bool

    @property
    def is_leak(self) -> bool:
        """A flag that mirrors the label is seldom honest. A measurement may be, so it must be closer."""
        most = thresholds.MIRROR_ERRORS if self.values <= self.classes else thresholds.LEAK_ERRORS
        is_repeated = self.classes <= thresholds.CATEGORY_VARIETY * self.records
        return is_repeated and self.errors + thresholds.UNSEEN_ERRORS <= most * self.baseline

    @property
    def is_one_to_one(self) -> bool:
        return not self.errors and self.values == self.classes and not self.is_by_presence


def predictions(joint: JointCounts) -> Iterator[Prediction]:
    """By the feature's presence, and then by its values."""
    for counts in (joint.coarsened(PRESENCE), joint):
        classes, values, records = counts.classes, counts.values, counts.cells.counts
        minus_one, zero = (each >> np.uint64(32) for each in (MINUS_ONE, ZERO))
        if zero in classes:  # Then -1 means unlabelled, and is not the other of -1 and 1.
            classes, values, records = (each[classes != minus_one] for each in (classes, values, records))
        if not len(records):
            return
        totals, distinct = KeyCounts.of_sorted(classes, records).counts, len(np.unique(values))
        is_ordered = counts.is_ordered and counts.coarseness < PRESENCE and distinct > len(totals)
        baseline = int(totals.sum() - totals.max())
        if is_ordered:
            errors = _errors_by_range(classes, values, records, baseline)
        else:  # A value that is seen only a few times fits its labels by chance.
            seen = KeyCounts.of(values, records).counts
            errors = _fit(classes, values, records)[0] + int(np.sum(seen < thresholds.LEAK_BIN_RECORDS))
        if is_ordered or distinct <= max(thresholds.MAX_LEAKING_CATEGORIES, len(totals)):
            is_by_presence = not (values > 1).any()
            yield Prediction(int(totals.sum()), errors, baseline, len(totals), distinct, is_by_presence)


def _fit(
    classes: NDArray[np.uint64], bins: NDArray[np.uint64], records: NDArray[np.int64]
) -> tuple[int, NDArray[np.uint64]]:
    """The errors of predicting each bin's commonest class, and those classes."""
    cells = KeyCounts.of(bins << np.uint64(32) | classes, records)
    bins = cells.keys >> np.uint64(32)
    best = np.lexsort((-cells.counts, bins))[run_starts(bins)]
    return int(records.sum() - cells.counts[best].sum()), cells.keys[best] & np.uint64(2**32 - 1)


def _errors_by_range(
    classes: NDArray[np.uint64], values: NDArray[np.uint64], records: NDArray[np.int64], baseline: int
) -> int:
    """Each class must have a range or two, so that numbers which merely identify someone predict nothing."""
    by_value, count = KeyCounts.of(values, records), len(np.unique(classes))
    size = max(thresholds.LEAK_BIN_RECORDS, int(thresholds.LEAK_ERRORS * baseline / (4 * count)))
    starts = np.cumsum(by_value.counts) - by_value.counts
    is_first = (np.diff(starts // size, prepend=0) > 0) | (by_value.counts >= size)  # A common value stands alone.
    bins = np.cumsum(is_first).astype(np.uint64)
    errors, predicted = _fit(classes, bins[by_value.keys.searchsorted(values)], records)
    ranges = len(run_starts(predicted))
    # A few errors that fall in one bin make two more ranges.
    return errors if ranges <= thresholds.LEAK_RANGES * count + 1 + errors // size else baseline
