"""The figures that are worth drawing over the nights: each split's volume, and a few for each feature."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from shardwise.drift.history.chart_bands import Band, Bands, Values
from shardwise.drift.history.judging import EarlierNights
from shardwise.drift.history.night import Monitored, Night
from shardwise.drift.methods.distributions import hours_into_night
from shardwise.drift.timeline import Timeline, Unit
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import FeatureSummary, Value
from shardwise.wording import label

_MAX_CATEGORIES = 12  # With more, numbers are drawn by their median.
_MAX_FAILURES = 3  # Of one feature, the latest, that each get the figure that shows it best.

_Figure = Callable[[FeatureSummary], float | None]
_Candidate = tuple[str, Unit, Values]


class ChartLine(NamedTuple):
    """Its lists have an item for each night, with tonight last."""

    name: str
    unit: Unit
    values: Values
    bands: list[Band | None]
    causes: frozenset[int]  # The nights on which its subject failed, and this figure shows it.


def chart_lines(subject: Monitored, nights: Sequence[Night], shows_values: bool) -> list[ChartLine]:
    """The figures that best show the latest failures of a feature, and then its main figure."""
    learnt = {night.date for night in EarlierNights(nights[:-1]).learnt_for(subject)}
    bands = Bands(subject, nights, [place for place, night in enumerate(nights) if night.date in learnt])

    def line(name: str, unit: Unit, values: Values) -> ChartLine:
        drawn = bands.of(name, values)
        causes = (place for place in bands.failures if bands.is_cause(name, unit, values, place, drawn[place]))
        return ChartLine(name, unit, values, drawn, frozenset(causes))

    def candidates(odd: int | None) -> list[_Candidate]:
        found = _candidates(subject, nights, bands.learnt[-1] if bands.learnt else -1, odd, shows_values)
        return [each for each in found if shows_values or each[1] != "value"]

    def rank(place: int, candidate: _Candidate) -> tuple[bool, float]:
        return bands.rank(*candidate, place)

    main, lines = line(*candidates(None)[0]), list[ChartLine]()
    for place in reversed(bands.failures[-_MAX_FAILURES:]):
        if not any(place in each.causes for each in [main, *lines]):
            oddest = line(*max(candidates(place), key=partial(rank, place)))
            lines += [oddest] * (place in oddest.causes)
    return sorted([*lines, main], key=lambda each: -max(each.causes, default=-1))


def _candidates(
    subject: Monitored, nights: Sequence[Night], usual: int, odd: int | None, shows_values: bool
) -> Iterator[_Candidate]:
    """The main one first. `usual` and `odd` are the places of a sound night and of one that failed."""
    splits = [night.split(subject.split) for night in nights]
    if not subject.feature:
        yield "records", "size", [split.records for split in splits]
        return
    own = [split.features.get(subject.feature, FeatureSummary()) for split in splits]
    if nights[usual].roles.get(subject.feature) == "time":
        yield from _times(subject.feature, subject.split, nights, own)
    for name, unit, figure in _figures(own[usual], own[usual if odd is None else odd], shows_values):
        if any(values := list(map(figure, own))):
            yield name, unit, values
    pairs = zip(own, splits, strict=True)
    yield "missing", "share", [1 - each.present / split.records if split.features else None for each, split in pairs]


def _times(
    feature: FeatureId, split: str, nights: Sequence[Night], own: Sequence[FeatureSummary]
) -> Iterator[_Candidate]:
    """Timestamps that follow the nights are drawn as they are judged, since an hour is lost on a scale of weeks."""
    patterns = {night.date: night.split(split).patterns for night in nights}
    if (hours := hours_into_night(Timeline("", list(patterns), [], own, feature, patterns=patterns))) is not None:
        for name, row in [("hours into the night", hours.mean(1)), ("hours to the 95th percentile", hours[:, -1])]:
            yield name, "value", [each if math.isfinite(each) else None for each in row.tolist()]


def _figures(usual: FeatureSummary, odd: FeatureSummary, shows_values: bool) -> Iterator[tuple[str, Unit, _Figure]]:
    """The main one first. Those after it are worked out only for a feature that has changed."""
    is_few = 1 < len(usual.counts) <= _MAX_CATEGORIES and not usual.unlisted and not usual.positions
    if usual.numbers and not is_few:
        yield "median", "value", _percentile(0.5)
    values = list(usual.counts)[:: -1 if len(usual.counts) == 2 else 1]
    if (is_few or not usual.numbers) and len(values) > 1 and usual.commonest[1] >= 0.01:
        for value in values[:1] if odd is usual else dict.fromkeys([*values[:50], *list(odd.counts)[:50]]):
            yield f"share of {label(value) if shows_values else 'one value'}", "share", _share(value)
    yield "mean size in bytes", "size", lambda night: night.mean_size or None
    if odd is usual:
        return
    yield "5th percentile", "value", _percentile(0.05)
    yield "95th percentile", "value", _percentile(0.95)
    yield "share at the least value", "share", lambda night: night.extremes and night.extremes.at_least / night.total
    yield (
        "share at the greatest value",
        "share",
        lambda night: night.extremes and night.extremes.at_greatest / night.total,
    )
    yield "median length", "size", lambda night: night.lengths and night.lengths.value_at(0.5)
    yield "median number of steps", "size", lambda night: night.steps and night.steps.value_at(0.5)
    yield "empty lists", "share", lambda night: night.empty / night.lists if night.lists else None
    yield "NaN", "share", lambda night: night.nans / (night.total + night.nans or 1)
    for name, attribute in (("mean", "means"), ("standard deviation", "deviations")):
        before, after = getattr(usual.positions, attribute, None), getattr(odd.positions, attribute, None)
        if before is not None and after is not None and len(before) == len(after):
            place = int(np.abs(after - before).argmax())
            yield f"{name} at position {place}", "value", _at_position(attribute, place)


def _percentile(share: float) -> _Figure:
    return lambda night: value if night.numbers and math.isfinite(value := night.numbers.value_at(share)) else None


def _share(value: Value) -> _Figure:
    return lambda night: night.counts.get(value, 0) / night.total if night.total else None


def _at_position(attribute: str, place: int) -> _Figure:
    def figure(night: FeatureSummary) -> float | None:
        row = getattr(night.positions, attribute, None)
        return float(row[place]) if row is not None and place < len(row) else None

    return figure
