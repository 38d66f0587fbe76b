"""Makes summaries from the profile and the sketches."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from shardwise.config import StatisticsSettings
from shardwise.records.columns import KIND_CODES, FeatureId, Kind, first_names
from shardwise.scanner.statistics import Summary
from shardwise.state.dataset import DatasetProfile
from shardwise.state.feature import FeatureProfile
from shardwise.state.statistics.state import UNTYPED, SliceState
from shardwise.summary.feature import (
    MAX_COUNTED_NUMBERS,
    MAX_COUNTED_STRINGS,
    TOP_VALUES,
    Extremes,
    FeatureSummary,
    NumberCounts,
    PositionMoments,
    SplitSummary,
    Value,
)
from shardwise.summary.quantiles import PERCENTILES, Points, Quantiles
from shardwise.summary.schemas.inference import fixed_length
from shardwise.summary.sketches import LengthSketch, NumberSketch

PLACEHOLDERS = ("__LARGE_BYTES__", "__BYTES_VALUE__")  # A sketch's and TFDV's, for a long string and a binary one.

_RANK_ERROR = 1 / 1024  # Of the counts of strings, once there are too many to count exactly.
_MOSTLY_UNIQUE, _MANY_STRINGS = 0.9, 500


def covered_features(dataset: DatasetProfile, settings: StatisticsSettings) -> frozenset[FeatureId]:
    """The features that get statistics: none if the profile had to drop names, and at most `max_features`."""
    if dataset.whole.is_capped:
        return frozenset()
    first = first_names(filter(settings.allows, dataset.whole.features), settings.max_features)
    return frozenset(feature for feature in first if feature.is_utf8 and not feature.is_personal)


def covered_kind(dataset: DatasetProfile, split: str, feature: FeatureId) -> Kind:
    """The kind whose records a split's statistics describe."""
    own = dataset.splits[split].feature(feature).commonest_kind
    return own or dataset.whole.feature(feature).commonest_kind or "bytes"


def sketches_of(
    dataset: DatasetProfile, split: str, state: SliceState, covered: frozenset[FeatureId]
) -> Iterator[tuple[FeatureId, Kind, Summary]]:
    """For each covered feature in the state, the arguments of `of_sketch`."""
    for feature in covered.intersection(FeatureId.from_wire(*key[:2]) for key in state.sketches):
        kind = covered_kind(dataset, split, feature)
        keys = [(feature.wire_name, feature.is_list, code) for code in (KIND_CODES[kind], UNTYPED)]
        if saved := [state.sketches[key] for key in keys if key in state.sketches]:
            yield feature, kind, Summary(saved)


def of_sketch(feature: FeatureId, kind: Kind, sketch: Summary) -> FeatureSummary:
    """The fields that come from the sketches. `completed` adds the others."""
    cells, _, record_sizes = (LengthSketch(*each) for each in sketch.lengths())
    covered = (record_sizes if feature.is_list else cells).lists
    if not cells.total:
        return FeatureSummary(kind=kind, covered=covered)
    return (
        _of_strings(covered, cells.total, sketch)
        if kind == "bytes"
        else _of_numbers(kind, covered, cells.total, sketch)
    )


def completed(
    dataset: DatasetProfile,
    split: str,
    sketched: Mapping[FeatureId, FeatureSummary],
    covered: frozenset[FeatureId] = frozenset(),
    slices: Sequence[str] = (),
) -> SplitSummary:
    """Every feature of the split, with the profile's counts added to what `sketched` says of it.

    Raises RuntimeError if the two count other records of a feature in `covered`.
    """
    profile, features = dataset.splits[split], {}
    records = profile.records.total
    for feature, counts in () if dataset.whole.is_capped else sorted(profile.features.items()):
        summary = sketched.get(feature) or FeatureSummary()
        if feature in covered:
            kind = covered_kind(dataset, split, feature)
            _reconcile(feature, summary.covered, counts, kind)
            summary = summary if summary.kind else FeatureSummary(kind=kind)
        features[feature] = replace(
            summary,
            kinds=tuple(sorted(counts.kinds, key=lambda kind: (kind != counts.commonest_kind, kind))),
            present=counts.present,
            lists=sum(tally.total for tally in counts.lengths.values()),
            empty=counts.empty.total,
            is_fixed=fixed_length(counts, records) is not None,
            lengths=Quantiles.of_sizes(counts.lengths) if counts.lengths else None,
            steps=Quantiles.of_sizes(counts.steps) if counts.steps else None,
        )
    return SplitSummary(records, features, slices)


def ranks_kept(distinct: int, total: int) -> int:
    """The ranks of ids say nothing, and 1,000 for each of thousands of features would take minutes and gigabytes."""
    return TOP_VALUES if distinct > _MOSTLY_UNIQUE * total > _MANY_STRINGS else MAX_COUNTED_STRINGS


def with_ranks(summary: FeatureSummary, ranked: Iterable[tuple[str, float]]) -> FeatureSummary:
    """With the counts of the commonest strings, which come in that order."""
    counts: dict[Value, int] = {value: int(count) for value, count in ranked}
    is_whole = sum(counts.values()) == summary.total
    unlisted = 0 if is_whole else min(counts.values(), default=0) + int(summary.total * _RANK_ERROR)
    blobs = sum(counts.pop(placeholder, 0) for placeholder in PLACEHOLDERS)
    return replace(summary, counts=counts, unlisted=unlisted if counts else summary.total, blobs=blobs)


def _of_strings(covered: int, total: int, sketch: Summary) -> FeatureSummary:
    size, empty, _, distinct = sketch.texts()
    summary = FeatureSummary(
        kind="bytes",
        covered=covered,
        total=total,
        mean_size=size / total,
        empty_strings=empty,
        distinct=min(distinct, total),
    )
    return with_ranks(summary, sketch.top_values(False, ranks_kept(distinct, total)))


def _of_numbers(kind: Kind, covered: int, values: int, sketch: Summary) -> FeatureSummary:
    numbers = NumberSketch.of(sketch, kind == "float")
    points, nans = numbers.points, int(numbers.nans)
    if not len(points.values):
        return FeatureSummary(kind=kind, covered=covered, nans=nans)
    are_counted = numbers.is_exact and len(points.values) <= MAX_COUNTED_NUMBERS
    mean, deviation = numbers.moments()
    return FeatureSummary(
        kind=kind,
        covered=covered,
        total=values - nans,
        counts=NumberCounts(*points) if are_counted else {},
        unlisted=0 if are_counted else values - nans,
        distinct=len(points.values) if are_counted else 0,
        nans=nans,
        infinities=(int(numbers.negative_infinities), int(numbers.positive_infinities)),
        zeros=int(numbers.zeros),
        numbers=Quantiles.of(*points.quantiles(PERCENTILES)),
        extremes=_extremes(numbers.finite),
        mean=mean,
        deviation=deviation,
        positions=_moments(sketch.positions()),
    )


def _extremes(finite: Points) -> Extremes | None:
    values, weights = finite
    return Extremes(values[0].item(), int(weights[0]), values[-1].item(), int(weights[-1])) if len(values) else None


def _moments(packed: bytes) -> PositionMoments | None:
    if not packed:
        return None
    counts, means, squares = np.frombuffer(packed).reshape(-1, 3).T
    known = np.where(counts > 0, counts, math.nan)
    return PositionMoments(counts.copy(), np.where(counts > 0, means, math.nan), np.sqrt(squares / known))


def _reconcile(feature: FeatureId, seen: int, counts: FeatureProfile, kind: Kind) -> None:
    least = counts.kinds[kind].total if kind in counts.kinds else 0
    # A record whose list has no typed step counts for every kind, unless nothing in its whole batch has a kind.
    if not least <= seen <= (counts.present if feature.is_list else least):
        raise RuntimeError(f"{feature}: the profile counts {least} records of {kind}, but the statistics {seen}")
