"""Figures that are shares: of records that lack a feature, of empty lists and strings, of NaN, and of each category."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from shardwise.drift.methods.series import FigureSeries
from shardwise.drift.timeline import Floats, Timeline, Wording
from shardwise.summary.feature import FeatureSummary, Value
from shardwise.thresholds import MIN_RECORDS, NEW_CATEGORY

_NOISE = 0.04  # In the log of the odds, as is the next.
_LEAST_CHANGE = 0.2
_LEAST_SHARE = 0.0005
_LEAST_CATEGORY_CHANGE = 0.004  # Among many categories, unless one all but goes.
_MINOR = 0.15  # The weight of a figure that seldom varies at all.


def share_series(
    timeline: Timeline,
    wording: Callable[[int], Wording],
    shares: Floats,
    sizes: Floats,
    least_fall: ArrayLike = _LEAST_SHARE,
    least_rise: ArrayLike = _LEAST_SHARE,
    weight: float = 1.0,
) -> FigureSeries:
    """`sizes` are the nights' numbers of records, since the values of one record are not independent."""
    shares = np.clip(np.atleast_2d(shares), 0, 1)
    usual, factor = np.median(shares[:, :-1], 1), np.exp(_LEAST_CHANGE)
    lower = np.minimum(usual / (usual + (1 - usual) * factor), usual - np.asarray(least_fall))
    higher = np.maximum(usual / (usual + (1 - usual) / factor), usual + np.asarray(least_rise))
    # A figure that is usually 0 or 1 may be something else on one day of the week, and can change from there.
    fall = np.where(lower >= 0, _angle(usual) - _angle(lower), _angle(np.asarray(least_fall)))
    rise = np.where(higher <= 1, _angle(higher) - _angle(usual), _angle(np.asarray(least_rise)))
    return FigureSeries(
        timeline,
        wording,
        shares,
        _angle((shares * sizes + 3 / 8) / (sizes + 3 / 4)),
        np.broadcast_to(1 / sizes, shares.shape),
        _NOISE * np.sqrt(usual * (1 - usual)),
        fall,
        rise,
        weight,
    )


def _angle(shares: Floats) -> Floats:
    """The arcsine transform, on which a share of n records has the variance 1/n, however small the share is."""
    angles: Floats = 2 * np.arcsin(np.sqrt(np.clip(shares, 0, 1)))
    return angles


def missing(timeline: Timeline) -> tuple[Wording, Floats]:
    wording = Wording("missing", f"{timeline.name} is missing from", "share", " of records")
    return wording, 1 - timeline.each(lambda night: night.present) / np.array(timeline.records)


def missing_series(timeline: Timeline) -> FigureSeries:
    wording, shares = missing(timeline)
    return share_series(timeline, lambda _: wording, shares, np.array(timeline.records, float), 0.002, 0.002, 0.4)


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


def blank_series(timeline: Timeline) -> Iterator[FigureSeries]:
    for known, wording, shares in blanks(timeline):
        sizes = known.each(lambda night: night.present)
        yield share_series(known, lambda _, said=wording: said, shares, sizes, 0.002, 0.002, _MINOR)  # type: ignore[misc]


def category_series(whole: Timeline) -> Iterator[FigureSeries]:
    """The share of each value that is common on most nights, or tonight."""
    if not (timeline := whole.where(lambda night: night.counts)):
        return
    values = list(
        dict.fromkeys(value for night in reversed(timeline.summaries) for value in night.counts if value != "")
    )
    if not values:
        return
    listed, shares = _shares(timeline, values)
    sizes = timeline.each(lambda night: night.present)
    usual = np.median(listed[:, :-1], 1)
    is_established = usual * np.median(sizes[:-1]) >= 10
    is_flag = len(values) == 2 and not any(night.unlisted for night in timeline.summaries)
    rows = np.flatnonzero(is_established | (listed[:, -1] >= NEW_CATEGORY))
    if is_flag:  # With two values, each share determines the other.
        rows = np.array([usual.argmin()])
    if not len(rows):
        return

    arrival, departure = _turnover(listed[:, :-1])
    least = _LEAST_SHARE if is_flag else _LEAST_CATEGORY_CHANGE
    fall = np.maximum(np.clip(0.8 * usual, _LEAST_SHARE, least), 2 * departure)
    rise = np.maximum(np.where(is_established, least, NEW_CATEGORY), np.where(is_established, 1, 3) * arrival)

    def wording(place: int) -> Wording:
        row = rows[place]
        is_new = not shares[row, :-1].any() and not any(night.unlisted for night in timeline.earlier)
        return timeline.share_of(values[row], ", which is new," if is_new else "")

    series = share_series(timeline, wording, shares[rows], sizes, fall[rows], rise[rows], 2.0 if is_flag else 0.7)
    yield series._replace(most=3)


def _shares(timeline: Timeline, values: list[Value]) -> tuple[Floats, Floats]:
    """As the nights list them, and with a value that a night had no room for taken to be as usual as it can be."""
    places = {value: place for place, value in enumerate(values)}
    listed = np.zeros((len(values) + 1, len(timeline.summaries)))
    for column, night in enumerate(timeline.summaries):
        listed[[places.get(value, -1) for value in night.counts], column] = list(night.counts.values())
    listed = listed[:-1] / timeline.each(lambda night: night.total)
    bounds = timeline.each(lambda night: night.unlisted / night.total)
    return listed, np.where(listed > 0, listed, np.minimum(bounds, np.median(listed[:, :-1], 1)[:, None]))


def _turnover(earlier: Floats) -> tuple[float, float]:
    """The typical shares of values that appear, and of those that disappear. It needs two values as evidence."""
    week = max(min(7, earlier.shape[1] // 2), 1)
    peaks = earlier.max(1)
    came, went = (np.sort([0, 0, *peaks[~part.any(1)]]) for part in (earlier[:, :week], earlier[:, -week:]))
    return float(came[-2]), float(went[-2])
