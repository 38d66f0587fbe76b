"""Makes a night's summary from its profile and its statistics."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import xxhash

from shardwise.drift.history.night import FeatureNight, Night, Percentiles, SplitNight, Value
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.dataset import DatasetProfile
from shardwise.state.feature import FeatureProfile
from shardwise.state.hashes import HashSample
from shardwise.summary.schemas.domains import Statistics, by_feature
from shardwise.summary.schemas.inference import fixed_length
from shardwise.summary.statistics import figures
from shardwise.summary.statistics.figures import Described
from shardwise.summary.statistics.quantiles import Quantiles
from shardwise.wording import storable

_MAX_VALUES = 256
_MAX_LABEL_BYTES = 2000  # Of all a feature's labels together.
_MAX_LABEL = 60
_RANK_ERROR = 1 / 1024  # Of the counts of strings, once there are too many to count exactly.


def summarize(date: datetime.date, dataset: DatasetProfile, statistics: Statistics) -> Night:
    splits = {}
    for name, profile in dataset.splits.items():
        described = dict(by_feature(statistics[name])) if name in statistics else {}
        features = {
            FeatureId(storable(feature.name), feature.is_list): _feature(
                counts, profile.records.total, described.get(feature)
            )
            for feature, counts in (() if dataset.whole.is_capped else profile.features.items())
        }
        splits[name] = SplitNight(profile.records.total, features, profile.hashes or HashSample.empty())
    return Night(date, splits)


def commonest(counts: Iterable[tuple[Value, int]], unlisted: int = 0) -> tuple[dict[Value, int], int]:
    """As many values as a summary has room for, and the most that any other may occur."""
    kept: dict[Value, int] = {}
    room = _MAX_LABEL_BYTES
    for value, count in sorted(counts, key=lambda pair: -pair[1]):
        label = _shortened(value) if isinstance(value, str) else value
        room -= len(label.encode()) if isinstance(label, str) else 4
        if room < 0 or len(kept) == _MAX_VALUES:
            return kept, max(count, unlisted)
        kept[label] = count
    return kept, unlisted


def _shortened(label: str) -> str:
    return label if len(label) <= _MAX_LABEL else f"{label[: _MAX_LABEL - 9]}…{xxhash.xxh32_hexdigest(label.encode())}"


def _feature(counts: FeatureProfile, records: int, described: Described | None) -> FeatureNight:
    night = FeatureNight(
        kinds=tuple(sorted(counts.kinds, key=lambda kind: (kind != counts.commonest_kind, kind))),
        present=counts.present,
        lists=sum(tally.total for tally in counts.lengths.values()),
        empty=counts.empty.total,
        is_fixed=fixed_length(counts, records) is not None,
        lengths=_sizes(counts.lengths),
        steps=_sizes(counts.steps),
    )
    if described is None:
        return night
    common = figures.common_statistics(described)
    total = (common.presence_and_valency_stats or [common])[-1].tot_num_values
    if not total:
        return night
    return (_with_strings if described.type == described.STRING else _with_numbers)(night, described, total)


def _sizes(tallies: Mapping[int, Tally]) -> Percentiles | None:
    return Percentiles(*(np.array(each, float) for each in Quantiles.of_sizes(tallies))) if tallies else None


def _with_strings(night: FeatureNight, described: Described, total: int) -> FeatureNight:
    strings = described.string_stats
    ranks = [(bucket.label, int(bucket.sample_count)) for bucket in strings.rank_histogram.buckets]
    is_whole = sum(count for _, count in ranks) == total
    unlisted = 0 if is_whole else min((count for _, count in ranks), default=0) + int(total * _RANK_ERROR)
    named = [pair for pair in ranks if pair[0] not in figures.PLACEHOLDERS]
    counts, unlisted = commonest(named, unlisted)
    return replace(
        night,
        total=total,
        counts=counts,
        unlisted=unlisted if named else total,
        mean_size=strings.avg_length,
        empty_strings=figures.read_empty_strings(described) or 0,
    )


def _with_numbers(night: FeatureNight, described: Described, total: int) -> FeatureNight:
    nans = max((histogram.num_nan for histogram in described.num_stats.histograms), default=0)
    night = replace(night, total=total - nans, nans=nans, unlisted=total, extremes=figures.Extremes.read(described))
    if quantiles := Quantiles.read(described, "values"):
        values, shares = (np.array(each, float) for each in quantiles)
        if (is_finite := np.isfinite(values)).any():
            up_to = np.diff(shares, prepend=0)[is_finite].cumsum()
            night = replace(night, numbers=Percentiles(values[is_finite], up_to / up_to[-1]))
    if exact := figures.ValueCounts.read(described):
        counts, unlisted = commonest(zip(*exact, strict=True))
        if 2 * sum(counts.values()) >= night.total and 2 * len(exact.values) <= max(night.total, 40):
            night = replace(night, counts=counts, unlisted=unlisted)
    if positions := figures.PositionMoments.read(described):
        night = replace(night, means=np.nan_to_num(positions.means), deviations=np.nan_to_num(positions.deviations))
    return night
