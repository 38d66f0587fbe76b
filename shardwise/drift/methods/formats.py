"""Figures of how values are written: the rounding of numbers, and the shapes, case and sizes of text."""

from collections.abc import Callable, Iterator

import numpy as np

from shardwise import thresholds
from shardwise.drift.methods.series import FigureSeries
from shardwise.drift.methods.shares import novelty, share_series
from shardwise.drift.suspects import Suspects
from shardwise.drift.timeline import Floats, Timeline, Wording
from shardwise.summary.patterns import STEPS, ValueFormat
from shardwise.thresholds import MIN_RECORDS
from shardwise.wording import label, number


def _each(timeline: Timeline, figure: Callable[[ValueFormat], float]) -> Floats:
    return np.array([figure(each) if each and each.values >= MIN_RECORDS else np.nan for each in timeline.formats])


def rounding_series(timeline: Timeline) -> Iterator[FigureSeries]:
    """The coarsest step that now divides every number, and the finest that did and no longer does."""
    unknown = [np.nan] * len(STEPS)
    shares = np.array(
        [each.multiples if each and each.multiples and each.distinct > 1 else unknown for each in timeline.formats]
    )
    sizes = _each(timeline, lambda each: each.values)
    shares[np.isnan(sizes)] = np.nan
    if np.isnan(shares[-1, 0]) or np.isnan(shares[:-1, 0]).all():
        return
    is_exact = np.array([np.nanmedian(shares[:-1], 0), shares[-1]]) >= 1 - thresholds.VERY_RARE
    rounded, refined = np.flatnonzero(is_exact[1] > is_exact[0]), np.flatnonzero(is_exact[1] < is_exact[0])
    for place, margin in [
        *((at, thresholds.ROUNDED) for at in rounded[-1:]),
        *((at, thresholds.REFINED) for at in refined[-1:]),
    ]:
        step = number(STEPS[place])
        wording = Wording(
            f"multiples of {step}",
            f"{timeline.name} is a multiple of {step} in",
            "share",
            " of its values other than 0",
        )
        yield share_series(timeline, wording, shares[:, place], sizes, margin)


def text_series(timeline: Timeline, has_many_values: bool) -> Iterator[FigureSeries]:
    name, sizes = timeline.name, _each(timeline, lambda each: each.values)
    if has_many_values:
        means = timeline.each(lambda night: night.mean_size or np.nan)
        wording = Wording("mean size", f"The mean size of {name} is", "size", " bytes")
        noise = thresholds.SIZE_NOISE / np.sqrt(timeline.each(lambda night: night.present))
        yield FigureSeries(timeline, wording, means, np.log(means), noise, thresholds.MEAN_SIZE)
    if np.isnan(sizes[-1]) or timeline.role == "media" or not any(night.counts for night in timeline.earlier):
        return
    yield from _shape_series(timeline, sizes)
    for case, shares in (
        ("a small", _each(timeline, lambda each: each.lower)),
        ("a capital", _each(timeline, lambda each: each.upper)),
    ):
        if shares[-1] in (0, 1):
            wording = Wording(f"values with {case} letter", f"{name} has {case} letter in", "share", " of values")
            yield share_series(timeline, wording, shares, sizes, thresholds.LETTER_CASE)
    if has_many_values:
        longest = _each(timeline, lambda each: each.longest or np.nan)
        wording = Wording("longest", f"The longest value of {name} has", "size", " bytes")
        padded = np.log(longest + thresholds.LONGEST_PADDING)
        yield FigureSeries(timeline, wording, longest, padded, 2 / sizes, thresholds.LONGEST, direction=-1)


def _shape_series(timeline: Timeline, sizes: Floats) -> Iterator[FigureSeries]:
    nights = [each.shapes if each else {} for each in timeline.formats]
    if not (shapes := list(dict.fromkeys(shape for night in reversed(nights) for shape in night))):
        return
    counts = np.array([[night.get(shape, 0) for night in nights] for shape in shapes], float)
    novel = novelty(counts, counts > 0)
    if counts[:, :-1].any() and (new := [shapes[row] for row in np.flatnonzero(novel[:, -1] > 0)]):
        usual = label(shapes[int(counts[:, :-1].sum(1).argmax())])
        sentence = f"{timeline.name}, mostly written like {usual}, has a new shape such as {label(new[0])} in"
        shares = novel.sum(0) / sizes
        first = counts.any(0).argmax()
        if counts[:, first].max() > thresholds.MAJORITY * sizes[first]:  # One night shows that it has a format.
            shares[first] = 0
        wording, suspects = (
            Wording("new shapes", sentence, "share", " of values"),
            Suspects(timeline.feature.name, "shaped", new),
        )
        yield share_series(
            timeline, wording, shares, sizes, thresholds.NEW_SHAPES, direction=1, is_level=False, suspects=suspects
        )
