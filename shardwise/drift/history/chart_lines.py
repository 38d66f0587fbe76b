"""The figures that are worth drawing over the nights: each split's volume, and one or two for each feature."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shardwise.drift.history.judging import EarlierNights
from shardwise.drift.history.night import Monitored, Night
from shardwise.drift.timeline import SHOWN_NIGHTS, Unit
from shardwise.summary.feature import FeatureSummary, Value
from shardwise.wording import label

_MAX_CATEGORIES = 12  # With more, numbers are drawn by their median.

_Figure = Callable[[FeatureSummary], float | None]


class ChartLine(NamedTuple):
    name: str
    unit: Unit
    values: list[float | None]  # For each night, with tonight last.
    usual: list[int]  # The places of the nights that tonight's figure is told against.

    @property
    def range(self) -> tuple[float, float] | None:
        known = [value for place in self.usual if (value := self.values[place]) is not None]
        return (min(known), max(known)) if known else None

    def oddity(self, place: int) -> float:
        """How far a night lies outside the usual range, in widths of it."""
        if (value := self.values[place]) is None or not self.range:
            return 0.0
        low, high = self.range
        return max(low - value, value - high, 0) / max(
            high - low, abs(high) / 100, 1e-3 * (self.unit == "share"), 1e-30
        )


def chart_lines(subject: Monitored, nights: Sequence[Night], shows_values: bool) -> list[ChartLine]:
    """A feature's main figure, and the one that is oddest on the last night on which the feature changed."""
    learnt = {night.date for night in EarlierNights(nights[:-1]).learnt_for(subject)[-SHOWN_NIGHTS:]}
    usual = [place for place, night in enumerate(nights) if night.date in learnt]
    splits = [night.split(subject.split) for night in nights]
    if not subject.feature:
        return [ChartLine("records", "size", [split.records for split in splits], usual)]
    own = [split.features.get(subject.feature, FeatureSummary()) for split in splits]
    changed = max((place for place, night in enumerate(nights) if subject in night.changed), default=None)
    reference = own[usual[-1]] if usual else own[-1]
    found = [
        ChartLine(name, unit, list(map(figure, own)), usual)
        for name, unit, figure in _figures(reference, reference if changed is None else own[changed], shows_values)
        if shows_values or unit != "value"
    ]
    missing = [
        1 - each.present / split.records if split.features else None for each, split in zip(own, splits, strict=True)
    ]
    found = [line for line in found if any(line.values)] + [ChartLine("missing", "share", missing, usual)]
    oddest = found[0] if changed is None else max(found, key=lambda line: line.oddity(changed))
    return [found[0]] if oddest is found[0] else [oddest, found[0]]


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
    return lambda night: night.numbers.value_at(share) if night.numbers else None


def _share(value: Value) -> _Figure:
    return lambda night: night.counts.get(value, 0) / night.total if night.total else None


def _at_position(attribute: str, place: int) -> _Figure:
    def figure(night: FeatureSummary) -> float | None:
        row = getattr(night.positions, attribute, None)
        return float(row[place]) if row is not None and place < len(row) else None

    return figure
