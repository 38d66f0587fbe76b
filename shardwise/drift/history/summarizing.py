"""Makes a night from an audit's summaries, with only as many values as years of nights have room for."""

import datetime
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import xxhash

from shardwise import thresholds
from shardwise.drift.history.night import Night, SplitNight
from shardwise.drift.reference import as_stored, stored_name
from shardwise.records.columns import FeatureId
from shardwise.state.dataset import DatasetProfile
from shardwise.state.hashes import HashSample
from shardwise.state.row_sample import RowSample
from shardwise.summary.feature import FeatureSummary, PositionMoments, Summaries, Value
from shardwise.summary.patterns import Patterns, patterns_of
from shardwise.summary.roles import Role

_MAX_VALUES = 256
_MAX_LABEL_BYTES = 2000  # Of all a feature's labels together.
_MAX_LABEL = 60
_FEW_NUMBERS = 20  # So few are kept even if they hardly repeat.


def night_of(
    date: datetime.date,
    dataset: DatasetProfile,
    summaries: Summaries,
    samples: Mapping[str, RowSample],
    roles: Mapping[FeatureId, Role],
) -> Night:
    splits = {}
    for name, profile in dataset.splits.items():
        features = {feature: _cut_down(each) for feature, each in as_stored(summaries[name]).features.items()}
        sample, hashes = samples.get(name, RowSample()), profile.hashes or HashSample.empty()
        # A sample of only the shards that --state had to read would misrepresent the night.
        patterns = _patterns(sample, features, roles) if sample.records >= profile.records.total else Patterns()
        splits[name] = SplitNight(profile.records.total, features, hashes=hashes, patterns=patterns)
    return Night(date, splits, roles=roles)


def _patterns(
    sample: RowSample, features: Mapping[FeatureId, FeatureSummary], roles: Mapping[FeatureId, Role]
) -> Patterns:
    scalars, categories = set(), set()
    for feature in sample.columns:
        summary, role = features.get(stored_name(feature)), roles.get(stored_name(feature))
        if not summary or not summary.lengths or summary.lengths.value_at(1) > 1 or role in ("text", "media"):
            continue
        scalars.add(feature)
        is_few = 0 < len(summary.counts) <= thresholds.FEW_NUMBERS and role == "label"
        if summary.kind == "int64" and (is_few or role in ("category", "group")):
            categories.add(feature)
    return patterns_of(sample, scalars, categories)


def _cut_down(summary: FeatureSummary) -> FeatureSummary:
    counts, unlisted = _commonest(summary.counts.items(), summary.unlisted)
    are_repeated = len(summary.counts) <= max(summary.total / 2, _FEW_NUMBERS)
    if summary.kind != "bytes" and not (are_repeated and 2 * sum(counts.values()) >= summary.total):
        counts, unlisted = {}, summary.total
    positions = summary.positions and PositionMoments(*map(np.nan_to_num, summary.positions))
    numbers = summary.numbers and summary.numbers.finite()
    return replace(summary, counts=counts, unlisted=unlisted, numbers=numbers, positions=positions)


def _commonest(counts: Iterable[tuple[Value, int]], unlisted: int) -> tuple[dict[Value, int], int]:
    """The first values that there is room for, and the most that any other may occur."""
    kept: dict[Value, int] = {}
    room = _MAX_LABEL_BYTES
    for value, count in counts:
        label = _shortened(value) if isinstance(value, str) else value
        room -= len(label.encode()) if isinstance(label, str) else 4
        if room < 0 or len(kept) == _MAX_VALUES:
            return kept, max(count, unlisted)
        kept[label] = count
    return kept, unlisted


def _shortened(label: str) -> str:
    return label if len(label) <= _MAX_LABEL else f"{label[: _MAX_LABEL - 9]}…{xxhash.xxh32_hexdigest(label.encode())}"
