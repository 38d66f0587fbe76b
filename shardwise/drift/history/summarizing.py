"""Makes a night from an audit's summaries, with only as many values as years of nights have room for."""

import datetime
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import xxhash

from shardwise.drift.history.night import Night, SplitNight
from shardwise.drift.reference import as_stored
from shardwise.state.dataset import DatasetProfile
from shardwise.state.hashes import HashSample
from shardwise.summary.feature import FeatureSummary, PositionMoments, Summaries, Value

_MAX_VALUES = 256
_MAX_LABEL_BYTES = 2000  # Of all a feature's labels together.
_MAX_LABEL = 60
_FEW_NUMBERS = 20  # So few are kept even if they hardly repeat.


def night_of(date: datetime.date, dataset: DatasetProfile, summaries: Summaries) -> Night:
    splits = {}
    for name, profile in dataset.splits.items():
        features = {feature: _cut_down(each) for feature, each in as_stored(summaries[name]).features.items()}
        splits[name] = SplitNight(profile.records.total, features, hashes=profile.hashes or HashSample.empty())
    return Night(date, splits)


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
