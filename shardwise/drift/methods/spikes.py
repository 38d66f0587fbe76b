"""A number that is suddenly in many records, as a placeholder, a cap or a stopped clock is."""

from collections.abc import Iterator

import numpy as np

from shardwise.drift.methods.series import FigureSeries
from shardwise.drift.methods.shares import share_series
from shardwise.drift.timeline import Timeline
from shardwise.summary.feature import FeatureSummary
from shardwise.summary.quantiles import Quantiles

_AT_AN_END = 0.003
_IN_THE_MIDDLE = 0.03  # Percentiles tell a value's share only to within 1%.


def spike_series(whole: Timeline, is_moving: bool) -> Iterator[FigureSeries]:
    """`is_moving` says that the feature has other values each night, as clocks and ids do."""
    if not (timeline := whole.where(lambda night: night.extremes and night.numbers)):
        return
    yield from _at_an_end(timeline, is_moving, is_top=False)
    yield from _at_an_end(timeline, is_moving, is_top=True)
    if not all(night.counts for night in timeline.summaries):
        value, _ = _heaviest(timeline.current.numbers)
        shares = timeline.each(lambda night: _heaviest(night.numbers)[1])
        if shares[-1] > shares[:-1].max() + _IN_THE_MIDDLE:
            sizes = timeline.each(lambda night: night.present)
            wording = timeline.share_of(value, ", its commonest value,")
            wording = wording._replace(sentence=f"{wording.sentence} about")
            yield share_series(timeline, lambda _: wording, shares, sizes, 1, _IN_THE_MIDDLE, 0.1)


def _heaviest(numbers: Quantiles | None) -> tuple[float, float]:
    assert numbers
    weights = np.diff(numbers.shares, prepend=0)
    return float(numbers.values[int(weights.argmax())]), float(weights.max())


def _end(night: FeatureSummary, is_top: bool) -> tuple[float, float]:
    assert night.extremes
    value, count = night.extremes[2:] if is_top else night.extremes[:2]
    return value, count / night.total


def _at_an_end(timeline: Timeline, is_moving: bool, is_top: bool) -> Iterator[FigureSeries]:
    value, share = _end(timeline.current, is_top)
    if share < _AT_AN_END or all(
        value in night.counts for night in timeline.summaries
    ):  # Which is judged as a category.
        return
    is_steady = len({_end(night, is_top)[0] for night in timeline.earlier}) <= 1 + len(timeline.earlier) // 10

    def as_far_out(night: FeatureSummary) -> float:
        assert night.numbers
        end, own = _end(night, is_top)
        if is_moving or end == value:
            return own
        if (end < value) == is_top:
            return 0.0 if is_steady else own
        up_to = night.numbers.share_up_to
        return max(1 - up_to(np.nextafter(value, -np.inf)) if is_top else up_to(value), own)

    shares, sizes = timeline.each(as_far_out), timeline.each(lambda night: night.present)
    if share > 2 * np.median(shares[:-1]):
        wording = timeline.share_of(value, f", its {'greatest' if is_top else 'least'} value,")
        yield share_series(timeline, lambda _: wording, shares, sizes, 1, _AT_AN_END, 0.1)
