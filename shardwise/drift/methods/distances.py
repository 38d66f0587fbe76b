"""The distances between two runs that the config's `drift` thresholds apply to, as TFDV defines them."""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from shardwise import thresholds
from shardwise.config.comparing import DriftSettings, FeatureThresholds
from shardwise.drift.methods import counts, shares
from shardwise.drift.reference import UNDATED
from shardwise.drift.timeline import Deviation, Floats, Timeline
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import FeatureSummary
from shardwise.summary.quantiles import Quantiles
from shardwise.wording import number

Aspect = Literal["values", "missing", "lengths", "steps"]
Metric = Literal["L_INFTY", "JENSEN_SHANNON_DIVERGENCE"]


class Distance(NamedTuple):
    feature: FeatureId
    aspect: Aspect
    metric: Metric
    bins: Floats  # A row of shares for each side.
    sizes: tuple[int, int]  # Records, since the values of one record are not independent.
    words: str
    configured: float
    is_set: bool  # Whether the user chose that threshold.
    noise: float = 0.0  # What two samples of one distribution would almost never reach.

    @property
    def value(self) -> float:
        if self.metric == "L_INFTY":
            return float(np.abs(self.bins[0] - self.bins[1]).max())
        held = self.bins > 0
        middle = np.broadcast_to(self.bins.mean(0), held.shape)
        return max(float(self.bins[held] @ np.log2(self.bins[held] / middle[held])) / 2, 0.0)

    @property
    def threshold(self) -> float:
        return max(self.configured, self.noise)

    @property
    def is_exceeded(self) -> bool:
        return self.value > self.threshold

    @property
    def deviation(self) -> Deviation:
        return Deviation(f"{self.words} The distance is {self.value:.3f}, above {self.threshold:.3f}.")


def of_presence(timeline: Timeline, settings: DriftSettings, own: FeatureThresholds) -> Iterator[Distance]:
    """Of the missing rate, and of lengths and steps that vary on both sides. A fixed size is schema-change's."""
    before, after = timeline.summaries[0], timeline.current
    if not timeline.earlier or not before.present or not after.present or before.kinds[:1] != after.kinds[:1]:
        return
    wording, missing = shares.missing(timeline)
    if missing.any() and min(timeline.records) >= thresholds.MIN_RECORDS:
        bins, words = np.array([missing, 1 - missing]).T, timeline.change(wording, missing).words
        sizes = timeline.records[0], timeline.records[-1]
        yield Distance(
            timeline.feature, "missing", "L_INFTY", bins, sizes, words, *_limit(own.missing, settings, "missing")
        )
    axes: dict[Aspect, tuple[str, Quantiles | None, Quantiles | None]] = {
        "lengths": ("length", before.lengths, after.lengths),
        "steps": ("number of steps", before.steps, after.steps),
    }
    for aspect, (noun, first, second) in axes.items() if min(_sizes(timeline)) >= thresholds.MIN_RECORDS else ():
        if first and second and min(len(first.values), len(second.values)) > 1:
            words = _medians(f"The median {noun} of {timeline.name}", first, second, timeline.reference)
            bins, limit = _decile_bins(first, second), _limit(own.lengths, settings, "lengths")
            yield Distance(timeline.feature, aspect, "JENSEN_SHANNON_DIVERGENCE", bins, _sizes(timeline), words, *limit)


def of_values(timeline: Timeline, settings: DriftSettings, own: FeatureThresholds) -> Iterator[Distance]:
    """Class ids have the threshold of numbers, but each is a bin of its own, since their order means nothing."""
    before, after = timeline.summaries
    is_text = after.kind == "bytes"
    if (is_text or timeline.is_categorical) and before.counts and after.counts:
        values, bins = counts.shares_of_values(timeline)
        moved = int(np.abs(bins[0] - bins[1]).argmax())
        missing = next(counts.missing_classes(timeline), None)
        words = (missing or timeline.change(timeline.share_of(values[moved]), bins[:, moved])).words
        bins = bins if is_text else _class_bins(bins, min(_sizes(timeline)))
    elif before.numbers and after.numbers:
        bins = _decile_bins(before.numbers, after.numbers)
        words = f"The values of {timeline.name} are distributed differently than in {timeline.reference}."
        if timeline.shows_values and not timeline.is_categorical:
            words = _medians(f"The median of {timeline.name}", before.numbers, after.numbers, timeline.reference)
    else:
        return
    metric: Metric = "L_INFTY" if is_text else "JENSEN_SHANNON_DIVERGENCE"
    limit = _limit(own.values, settings, "categories" if is_text else "numbers")
    yield Distance(timeline.feature, "values", metric, bins, _sizes(timeline), words, *limit)


def above_noise(distances: Sequence[Distance]) -> list[Distance]:
    """Each with its sampling noise, which allows for how many there are."""
    return [each._replace(noise=_noise(each, len(distances))) for each in distances]


def are_alike(one: FeatureSummary, other: FeatureSummary, settings: DriftSettings) -> bool:
    """Whether two features have values in common, distributed in the same way."""
    if not one.total or not other.total or one.kind != other.kind or one.is_withheld:
        return False
    if one.kind == "bytes" and one.counts.keys().isdisjoint(other.counts):
        return False
    timeline = Timeline("", [UNDATED] * 2, [one.present, other.present], [one, other], reference="the reference")
    return any(not each.is_exceeded for each in above_noise(list(of_values(timeline, settings, FeatureThresholds()))))


def _sizes(timeline: Timeline) -> tuple[int, int]:
    return timeline.summaries[0].present, timeline.current.present


def _limit(own: float | None, settings: DriftSettings, key: str) -> tuple[float, bool]:
    general = getattr(settings, key)
    return (general, general != DriftSettings.model_fields[key].default) if own is None else (own, True)


def _decile_bins(before: Quantiles, after: Quantiles) -> Floats:
    """At the earlier side's deciles. A value that spans two deciles also gets a bin of its own.

    TFDV's own bins follow each side's extremes, which on skewed data differ by chance.
    """
    deciles = [before.value_at(tenth / 10) for tenth in range(11)]
    repeated = {math.nextafter(value, -math.inf) for value in deciles if deciles.count(value) > 1}
    edges = sorted({*deciles[1:-1], *repeated})
    return np.diff([[0.0, *map(side.share_up_to, edges), 1.0] for side in (before, after)]).clip(0)


def _class_bins(bins: Floats, records: int) -> Floats:
    """With one bin for all the classes that are too rare to judge singly."""
    common = bins[:, bins.mean(0) * records >= thresholds.MIN_EXPECTED]
    return np.column_stack([common, (1 - common.sum(1)).clip(0)])


def _medians(subject: str, before: Quantiles, after: Quantiles, reference: str) -> str:
    points = [[side.value_at(share) for share in (0.5, 0.1, 0.9)] for side in (after, before)]
    # Values such as latitudes differ only in their last digits.
    digits = 4 if len({tuple(map(number, side)) for side in points}) > 1 else 8
    now, was = ("{} (80% from {} to {})".format(*(number(value, digits) for value in side)) for side in points)
    return f"{subject} is {now}; in {reference}, {was}."


def _noise(distance: Distance, tests: int) -> float:
    first, second = distance.sizes
    spread, false_alarms = 1 / first + 1 / second, thresholds.DISTANCE_FALSE_ALARMS / tests
    pooled = np.average(distance.bins, 0, distance.sizes)
    if distance.metric == "L_INFTY":
        deviations = NormalDist().inv_cdf(1 - false_alarms / (2 * len(pooled)))
        return deviations * math.sqrt((pooled * (1 - pooled)).clip(0).max() * spread) + spread
    # The divergence is a chi-squared statistic divided by 8 ln 2. Its tail is by the Wilson-Hilferty approximation.
    freedom = max(int(np.count_nonzero(pooled)) - 1, 1)
    deviations = NormalDist().inv_cdf(1 - false_alarms)
    chi_squared = freedom * (1 - 2 / (9 * freedom) + deviations * math.sqrt(2 / (9 * freedom))) ** 3
    is_sparse = min(first, second) < thresholds.SPARSE_BIN_RECORDS * max(freedom + 1, 10)
    noise = chi_squared * spread / (8 * math.log(2))
    return noise * (thresholds.SPARSE_BIN_NOISE if is_sparse else 1) + thresholds.PERCENTILE_ERROR
