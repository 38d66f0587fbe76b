"""The features of the learnt nights, in the form that schema-change uses for a baseline."""

from collections import Counter
from collections.abc import Sequence

from shardwise.drift.history.judging import EarlierNights
from shardwise.drift.history.night import FeatureNight, Monitored, Percentiles, SplitNight
from shardwise.drift.timeline import MIN_RECORDS
from shardwise.outputs.stored.report import FeatureListSummary, Missing, SplitSummary
from shardwise.records.columns import FeatureId


def usual_shapes(past: EarlierNights, split: str) -> SplitSummary:
    """Of all the nights together. A feature's presence is its share since a change to it was last accepted."""
    nights = [night.split(split) for night in past.learnt if night.split(split).features]
    records = sum(night.records for night in nights)
    found: dict[FeatureId, FeatureListSummary] = {}
    for feature in {feature for night in nights for feature in night.features}:
        own = _nights_of(past, split, feature)
        if had := [each for night in own if (each := night.features.get(feature)) and each.present]:
            found[feature] = _pooled(had, sum(night.records for night in own), records)
    return SplitSummary(
        records=records,
        shard_count=0,
        features={feature.name: each for feature, each in found.items() if not feature.is_list},
        feature_lists={feature.name: each for feature, each in found.items() if feature.is_list},
    )


def comes_and_goes(past: EarlierNights, split: str, feature: FeatureId) -> bool:
    """Whether some night had few or none of it. If so, drift judges its absence by the day of the week and chance."""
    return any(
        night.features.get(feature, FeatureNight()).present < min(MIN_RECORDS, night.records)
        for night in _nights_of(past, split, feature)
    )


def _nights_of(past: EarlierNights, split: str, feature: FeatureId) -> list[SplitNight]:
    return [own for night in past.learnt_for(Monitored.of(split, feature)) if (own := night.split(split)).features]


def _pooled(nights: Sequence[FeatureNight], own_records: int, records: int) -> FeatureListSummary:
    present = sum(night.present for night in nights)
    (shortest, longest), steps = _ends([each.lengths for each in nights]), _ends([each.steps for each in nights])
    is_fixed = present == own_records and shortest == longest and all(night.is_fixed for night in nights)
    return FeatureListSummary(
        kinds=Counter(kind for night in nights for kind in night.kinds),
        present=present * records // own_records,
        min_length=shortest,
        max_length=longest,
        fixed_length=longest if is_fixed else None,
        missing=Missing(no_key=0, no_kind=0, empty=0),
        min_steps=steps[0],
        max_steps=steps[1],
    )


def _ends(nights: Sequence[Percentiles | None]) -> tuple[int, int]:
    sizes = [int(size) for night in nights if night for size in night.values[[0, -1]]]
    return min(sizes, default=0), max(sizes, default=0)
