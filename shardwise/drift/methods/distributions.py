"""Figures of how numbers and lengths are distributed, and of each position of an embedding."""

from collections.abc import Iterator, Sequence

import numpy as np

from shardwise.drift.methods.series import FigureSeries
from shardwise.drift.timeline import Floats, Timeline, Wording
from shardwise.summary.quantiles import Quantiles

# Means between two percentiles. Unlike a percentile they move smoothly through ties and gaps, and unlike the plain mean
# they are safe from a long tail.
_BANDS = np.array([(0.05, 0.95), (0.01, 0.09), (0.1, 0.4), (0.4, 0.6), (0.6, 0.9), (0.91, 0.99)])
_PERCENTILE_NAMES = ["median", "5th percentile", "25th percentile", "median", "75th percentile", "95th percentile"]
_BAND_NAMES = ["trimmed mean", *(f"mean from percentile {low:.0f} to {high:.0f}" for low, high in 100 * _BANDS[1:])]

# In standard deviations of the feature.
_NOISE = 0.03
_LEAST_SHIFT = np.array([0.06, 0.15, 0.1, 0.08, 0.1, 0.15])
_LEAST_POSITION_SHIFT = 0.25


def number_series(whole: Timeline) -> Iterator[FigureSeries]:
    if timeline := whole.where(lambda night: night.numbers):
        nights = [night.numbers for night in timeline.summaries if night.numbers]
        if max(len(night.values) for night in nights) > 2:  # Otherwise the shares say it all.
            yield from _band_series(timeline, nights, timeline.name, is_size=False)


def size_series(whole: Timeline) -> Iterator[FigureSeries]:
    """A size that was fixed is left to schema-change."""
    for axis, noun in (("lengths", "length"), ("steps", "number of steps")):
        if timeline := whole.where(lambda night, axis=axis: getattr(night, axis)):  # type: ignore[misc]
            nights = [getattr(night, axis) for night in timeline.summaries]
            if any(np.count_nonzero(night.values) > 1 for night in nights[:-1]):
                yield from _band_series(timeline, nights, f"the {noun} of {timeline.name}", is_size=True)


def _band_series(
    timeline: Timeline, nights: Sequence[Quantiles], subject: str, is_size: bool
) -> Iterator[FigureSeries]:
    width = max(len(night.values) for night in nights)
    raw, shares = np.empty((len(nights), width)), np.ones((len(nights), width))
    for row, (values, up_to) in enumerate(nights):
        raw[row], raw[row, : len(values)], shares[row, : len(values)] = values[-1], values, up_to
    below = np.concatenate([np.zeros((len(nights), 1)), shares[:, :-1]], 1)
    low, high = _BANDS.T[:, :, None, None]
    inside = np.maximum(np.minimum(shares, high) - np.maximum(below, low), 0) / (high - low)
    scaled = np.arcsinh(raw / _knee(raw[:-1]))

    def variance(low: float, high: float) -> Floats:
        """The variance of each night's values, winsorized at the two percentiles."""
        ends = [np.take_along_axis(scaled, (shares >= end).argmax(1)[:, None], 1) for end in (low, high)]
        clipped, weights = np.clip(scaled, *ends), shares - below
        found: Floats = (weights * (clipped - (weights * clipped).sum(1, keepdims=True)) ** 2).sum(1)
        return found

    deviation = float(np.sqrt(np.median(variance(0.01, 0.99)[:-1])))
    if not deviation:
        return
    sizes = timeline.each(lambda night: night.present)
    # The band is widened by the sampling error of the percentiles, in case a gap or a tie lies just outside.
    margin = min(1 / np.sqrt(sizes[-1]), 0.1)
    spreads = [variance(max(low - margin, 0.005), min(high + margin, 0.99)) for low, high in _BANDS]
    sampling = np.array(spreads) / (_BANDS[:, 1:] - _BANDS[:, :1]) ** 2 / sizes
    sampling[:, -1] = np.maximum(sampling[:, -1], np.median(sampling[:, :-1] * sizes[:-1], 1) / sizes[-1])

    has_ties = min(len(night.values) for night in nights) < 90
    middles = [np.take_along_axis(raw, (shares >= middle).argmax(1)[:, None], 1)[:, 0] for middle in _BANDS.mean(1)]
    names = _BAND_NAMES if has_ties else _PERCENTILE_NAMES

    def wording(row: int) -> Wording:
        name = f"{names[row]} of the size" if is_size else names[row]
        return Wording(name, f"The {names[row]} of {subject} is", "size" if is_size else "value")

    shown = (inside * raw).sum(2) if has_ties else np.array(middles)
    least, noise = deviation * _LEAST_SHIFT, np.full(len(_BANDS), _NOISE * deviation)
    yield FigureSeries(
        timeline, wording, shown, (inside * scaled).sum(2), sampling, noise, least, least, 0.4 if is_size else 1
    )


def _knee(values: Floats) -> float:
    """Where the scale turns from linear to logarithmic: early for amounts, and late for numbers of either sign."""
    sizes = np.abs(values[values != 0])
    is_signed = 0.05 < (values < 0).mean() < 0.95
    return float(np.quantile(sizes, 0.9 if is_signed else 0.05)) if len(sizes) else 1.0


def string_size_series(whole: Timeline) -> Iterator[FigureSeries]:
    """For text and blobs, whose values are too many to count."""
    timeline = whole.where(lambda night: night.mean_size)
    if timeline and all(sum(night.counts.values()) < night.total / 2 for night in timeline.earlier):
        sizes = timeline.each(lambda night: night.mean_size)[None]
        wording = Wording("mean size", f"The mean size of {timeline.name} is", "size", " bytes")
        sampling, least = 1 / timeline.each(lambda night: night.present)[None], np.array([0.2])
        yield FigureSeries(
            timeline, lambda _: wording, sizes, np.log(sizes), sampling, np.array([0.02]), least, least, 0.3
        )


def positions(whole: Timeline) -> tuple[Timeline, Floats, Floats] | None:
    """The nights whose lists are as long as tonight's, with a row of means and of deviations for each position."""
    if not whole.current.positions:
        return None
    width = len(whole.current.positions.means)
    if not (timeline := whole.where(lambda night: night.positions and len(night.positions.means) == width)):
        return None
    _, means, deviations = np.nan_to_num(np.array([each.positions for each in timeline.summaries])).transpose(1, 2, 0)
    return timeline, means, deviations


def deviation_wording(timeline: Timeline, row: int) -> Wording:
    name = f"standard deviation at position {row}"
    return Wording(name, f"The {name} of {timeline.name} is", "value")


def position_series(whole: Timeline) -> Iterator[FigureSeries]:
    if not (found := positions(whole)):
        return
    timeline, means, deviations = found
    earlier, sizes = deviations[:, :-1], timeline.each(lambda night: night.present)
    # A position that is sometimes constant, as in a one-hot vector, is measured against the widest.
    scale = np.where(earlier.min(1) > 0, np.median(earlier, 1), earlier.max())[:, None]
    if not scale.all():
        return
    ones, relative = np.ones(len(means)), deviations / scale

    def wording(row: int) -> Wording:
        return Wording(f"mean at position {row}", f"The mean at position {row} of {timeline.name} is", "value")

    # One far outlier can raise a deviation by any amount, so only a fall counts.
    sampling = np.broadcast_to(1 / sizes, means.shape)
    yield FigureSeries(
        timeline, lambda row: deviation_wording(timeline, row), deviations, relative, sampling, _NOISE * ones,
        0.4 * ones, np.inf * ones, 0.3, 3,
    )  # fmt: skip
    least, sampling = _LEAST_POSITION_SHIFT * ones, np.maximum(relative, 1) ** 2 / sizes
    yield FigureSeries(timeline, wording, means, means / scale, sampling, _NOISE * ones, least, least, 0.3, 2)
