"""Figures that are shares: of records that lack a feature, of blanks, of each category, and of one number."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shardwise import thresholds
from shardwise.drift.methods.counts import share_of_number
from shardwise.drift.methods.series import WEEK, FigureSeries, departures
from shardwise.drift.suspects import Suspects
from shardwise.drift.timeline import Deviation, Floats, Timeline, Wording
from shardwise.summary.feature import FeatureSummary, Value
from shardwise.thresholds import MIN_NIGHTS, MIN_RECORDS, Margin


def share_series(
    timeline: Timeline, wording: Wording, shares: Floats, sizes: Floats, margin: Margin, **more: Any
) -> FigureSeries:
    """`sizes` count records, since the values of one are not independent. The margin is in shares, and the odds must
    change too. `more` are fields of `FigureSeries`.
    """
    known = shares[:-1][~np.isnan(shares[:-1])]
    usual = float(np.median(known)) if len(known) else 0.0
    usual = usual if shares[-1] > usual else 1 - usual  # A fall is a rise of the other records.

    def angle_of(rise: float) -> float:
        risen = max(usual / (usual + (1 - usual) / thresholds.ODDS_FACTOR), usual + rise)
        return rise if rise == math.inf else float(_angle(risen) - _angle(usual) if risen <= 1 else _angle(rise))

    margin = margin._replace(least=angle_of(margin.least), early=angle_of(margin.early))
    return FigureSeries(timeline, wording, shares, _angle(shares), 1 / np.sqrt(np.maximum(sizes, 1)), margin, **more)


def _angle(shares: ArrayLike) -> Floats:
    """The arcsine transform, on which a share of n records has the variance 1/n, however small the share is."""
    return np.asarray(2 * np.arcsin(np.sqrt(np.clip(shares, 0, 1))))


def missing(timeline: Timeline) -> tuple[Wording, Floats]:
    wording = Wording("missing", f"{timeline.name} is missing from", "share", " of records")
    return wording, 1 - timeline.each(lambda night: night.present) / np.array(timeline.records)


def blanks(timeline: Timeline) -> Iterator[tuple[Timeline, Wording, Floats]]:
    """The shares of the other ways to write no value, where any night has some."""
    kinds: list[tuple[str, str, str, Callable[[FeatureSummary], tuple[int, int]]]] = [
        ("empty lists", "has no values in", "its lists", lambda night: (night.empty, night.lists)),
        ("NaN", "is NaN in", "its values", lambda night: (night.nans, night.total + night.nans)),
        ("empty strings", "is an empty string in", "its values", lambda night: (night.empty_strings, night.total)),
    ]
    for name, verb, noun, counts in kinds:
        if any(counts(night)[0] for night in timeline.summaries):
            known = timeline.where(lambda night, counts=counts: counts(night)[1] and night.present >= MIN_RECORDS)  # type: ignore[misc]
            if known:
                parts, wholes = np.array([counts(night) for night in known.summaries], float).T
                yield known, Wording(name, f"{timeline.name} {verb}", "share", f" of {noun}"), parts / wholes


def presence_series(timeline: Timeline, with_missing: bool) -> Iterator[FigureSeries]:
    if with_missing:
        wording, shares = missing(timeline)
        has_risen = shares[-1] > np.median(shares[:-1])
        suspects = Suspects(timeline.feature.name, "missing") if has_risen else None
        margin = missing_margin(len(timeline.earlier), shares[:-1].max())
        # A feature of weekdays alone must not be missed on a weekday, and a holiday may have a weekend's nulls.
        yield share_series(
            timeline,
            wording,
            shares,
            np.array(timeline.records, float),
            margin if has_risen else thresholds.LESS_MISSING,
            holiday_gap=0 if shares[-1] == 1 else math.inf,
            suspects=suspects,
        )
    for known, wording, shares in blanks(timeline):
        margin = missing_margin(len(known.earlier), shares[:-1].max())
        yield share_series(known, wording, shares, known.each(lambda night: night.present), margin)


def missing_margin(nights: int, most: float) -> Margin:
    """Given the greatest share that was missing on so many nights."""
    has_held = nights >= thresholds.LONG_HELD_NIGHTS and most < thresholds.VERY_RARE
    return thresholds.NEWLY_MISSING if has_held else thresholds.MISSING


def constant_series(timeline: Timeline) -> Iterator[FigureSeries]:
    value, share = timeline.current.commonest
    if share == 1:
        tops = timeline.each(top_share)
        # Until a week has been seen, a feature of a few values may be one that goes with the day of the week.
        may_be_weekly = len(timeline.earlier) < WEEK and tops[:-1].max() > thresholds.WEEKLY_FLAG
        wording = timeline.share_of(value, ", its commonest value,")
        wording = wording._replace(sentence=f"It has become constant: {wording.sentence}")
        margin = thresholds.CONSTANT._replace(early=math.inf) if may_be_weekly else thresholds.CONSTANT
        noise = 1 / np.sqrt(timeline.each(lambda night: night.present))
        yield FigureSeries(timeline, wording, tops, _angle(tops), noise, margin, direction=1)


def top_share(night: FeatureSummary) -> float:
    if night.counts:
        return night.commonest[1]
    return float(np.diff(night.numbers.shares, prepend=0).max()) if night.numbers else math.nan


def spikes(whole: Timeline) -> Iterator[Deviation]:
    """A number that no night had is in many records, as a placeholder, a cap or a stopped clock is."""
    if not (timeline := whole.where(lambda night: night.extremes)) or not (ends := timeline.current.extremes):
        return
    absent, sizes = missing(timeline)[1], timeline.each(lambda night: night.present)
    for place, remark in ((0, ", its least value,"), (2, ", its greatest value,")):
        value, count = ends[place : place + 2]
        if count < thresholds.FILLED_RECORDS:
            continue
        shares = timeline.each(lambda night, number=value: share_of_number(night, number))  # type: ignore[misc]
        if shares[:-1].max() >= shares[-1] * thresholds.SPIKE_BEFORE:
            continue
        wording, suspects = timeline.share_of(value, remark), Suspects(timeline.feature.name, "among", [value])
        is_placeholder = value in thresholds.PLACEHOLDERS and not shares[:-1].any() and not timeline.is_learning
        if is_placeholder and not absent[-1] and np.median(absent[:-1]):
            words, figure = timeline.change(wording, shares)[:2]
            yield Deviation(f"{words} Most nights had records without it, and this has none.", figure, 1, suspects)
        elif count >= MIN_RECORDS / 2:
            at_end = timeline.each(lambda night, at=place: night.extremes[at + 1] / night.total)  # type: ignore[misc]
            series = share_series(timeline, wording, at_end, sizes, thresholds.SPIKE, direction=1, is_level=False)
            yield from departures(replace(series, shown=shares, suspects=suspects))


def category_changes(whole: Timeline) -> Iterator[Deviation]:
    """Values that are new, values that have gone and, among few, each one's share."""
    if not (timeline := whole.where(lambda night: night.counts)):
        return
    values = list(dict.fromkeys(value for night in reversed(timeline.summaries) for value in night.counts))
    places = {value: place for place, value in enumerate(values)}
    counts = np.zeros((len(values), len(timeline.dates)))
    for column, night in enumerate(timeline.summaries):
        counts[[places[value] for value in night.counts], column] = list(night.counts.values())
    sizes, unlisted = timeline.each(lambda night: night.present), timeline.each(lambda night: night.unlisted)
    totals = timeline.each(lambda night: night.total)
    shares = counts / totals
    usual = np.median(shares[:, :-1], 1)
    if len(timeline.earlier) > 1:
        yield from _new_values(timeline, values, np.where(counts > 2 * unlisted.max(), shares, 0), counts > 0)
    is_due = (usual * sizes[-1] >= thresholds.DUE_RECORDS) & (usual * totals[-1] > 3 * unlisted[-1])
    is_many = np.median(np.count_nonzero(counts, 0)) > thresholds.MAX_STABLE_CATEGORIES or unlisted.any()
    is_gone = is_due & (usual >= thresholds.GONE_AMONG_MANY * is_many) & (counts[:, -1] == 0)
    for row in np.flatnonzero(is_gone):
        margin = thresholds.GONE if len(timeline.earlier) >= WEEK else thresholds.GONE._replace(early=math.inf)
        noise = thresholds.GONE_NOISE / np.sqrt(sizes)
        series = FigureSeries(timeline, timeline.share_of(values[row]), shares[row], _angle(shares[row]), noise, margin)
        yield from (each._replace(lost_share=usual[row]) for each in departures(series))
    if is_many:
        return
    is_flag = len(values) == 2  # Each share then determines the other.
    margin = thresholds.RATE if is_flag else thresholds.CATEGORY_SHARE
    is_judged = (usual > 0) & (np.abs(shares[:, -1] - usual) > margin.least * thresholds.NOTE_EXCESS)
    for row in np.flatnonzero(is_judged & ~is_gone) if not is_flag else [usual.argmin()] * (not is_gone.any()):
        series = share_series(timeline, timeline.share_of(values[row]), shares[row], sizes, margin)
        yield from departures(replace(series, holiday_gap=0) if is_flag else series)


def novelty(shares: Floats, is_listed: NDArray[np.bool_]) -> Floats:
    """Of `shares`, which have a row for each value, those of the values that no night before lists."""
    novel = np.where(is_listed.cumsum(1) > is_listed, 0, shares)
    novel[:, : is_listed.any(0).argmax() + 1] = np.nan
    return novel


def _new_values(
    timeline: Timeline, values: list[Value], shares: Floats, is_listed: NDArray[np.bool_]
) -> Iterator[Deviation]:
    novel = novelty(shares, is_listed)
    if not (new := [values[row] for row in np.flatnonzero(novel[:, -1])]):
        return
    example = f", such as {timeline.label(new[0])}," * timeline.shows_values
    wording = Wording("new values", f"{timeline.name} has a value that no earlier night had{example} in", "share")
    wording = wording._replace(ending=f" of {timeline.noun}")
    margin = thresholds.NEW_AMONG_MANY if any(night.unlisted for night in timeline.earlier) else thresholds.NEW_VALUES
    total, sizes = novel.sum(0), timeline.each(lambda night: night.present)
    margin = thresholds.NEW_AS_USUAL if np.nanmedian(total[:-1]) > thresholds.NEW_CATEGORY else margin
    suspects = Suspects(timeline.feature.name, "among", new)
    absent = missing(timeline)[1]
    is_filled = (
        len(new) == 1 and isinstance(new[0], str) and new[0].lower() in thresholds.PLACEHOLDER_TEXTS and not absent[-1]
    )
    if is_filled and np.median(absent[:-1]) and len(timeline.earlier) >= MIN_NIGHTS:
        words, figure = timeline.change(wording, np.nan_to_num(total))[:2]
        yield Deviation(f"{words} Most nights had records without it, and this has none.", figure, 1, suspects)
        return
    series = share_series(timeline, wording, total, sizes, margin, direction=1, is_level=False, suspects=suspects)
    yield from departures(series)
