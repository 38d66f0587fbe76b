"""Compares with a baseline whose values were withheld, by coarsening the other side in the same way."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from shardwise.drift import binning, rising
from shardwise.summary.statistics.figures import PLACEHOLDERS, Described, ValueCounts
from shardwise.summary.statistics.histograms import Points
from shardwise.summary.statistics.quantiles import Quantiles
from shardwise.summary.statistics.withholding import DIGITS, counts_only, snapped, tagged_counts

_MAX_COMPLETE = 50  # With more values, so many share a tag that one which came or went would not show.


class Coarsened(NamedTuple):
    """Both sides as ordinary statistics, whose strings are tags and whose numbers are the baseline's edges."""

    before: Described
    after: Described
    why_without_values: str | None = None


def coarsened(name: str, before: Described, after: Described, is_forced: bool) -> Coarsened:
    """`is_forced` says that the user wants the values compared even if they are ids or timestamps."""
    sides = counts_only(before), counts_only(after)
    rounded, exact = Quantiles.read(before, "rounded"), Quantiles.read(after, "values")
    if not is_forced and (reason := _why_expected_to_differ(name, after, rounded, exact)):
        return Coarsened(*sides, reason)
    if rounded and exact:
        rounded.write(sides[0], "values", 1)
        snapped(exact, rounded.values).write(sides[1], "values", 1)
    counts = tagged_counts(before), tagged_counts(after)
    for side, tagged in zip(sides, counts, strict=True) if all(counts) else ():
        _describe_tags(side, tagged)
    return Coarsened(*sides)


def _why_expected_to_differ(
    name: str, after: Described, rounded: Quantiles | None, exact: Quantiles | None
) -> str | None:
    if after.string_stats.top_values and binning.is_dated(after):
        return "its values look like timestamps"
    if not rounded or not exact:
        return None
    if rising.are_timestamps(name, exact, exact):
        return "its values look like timestamps"
    edges = [edge for edge in rounded.values if math.isfinite(edge)] or [0.0]
    slack = abs(edges[-1]) * 10 ** (1 - DIGITS)
    is_apart = exact.value_at(0) >= edges[-1] - slack or exact.value_at(0.99) <= edges[0]
    if after.type == after.INT and (rising.are_ids(name, exact, exact) or (is_apart and rising.is_even(exact))):
        return "its values look like ids"
    return None


def _describe_tags(side: Described, tagged: list[tuple[str, float]]) -> None:
    counts: dict[str, float] = defaultdict(float)
    for tag, count in tagged:
        counts[tag] += count
    if side.type != side.STRING:
        tags = sorted(counts)
        values = np.array([int(tag, 16) for tag in tags], np.float64)
        ValueCounts.write(side, Points(values, np.array([counts[tag] for tag in tags])))
        return
    strings = side.string_stats
    if strings.unique == len(tagged) <= _MAX_COMPLETE and counts.keys().isdisjoint(PLACEHOLDERS):
        strings.unique = len(counts)
    for tag, count in sorted(counts.items(), key=lambda pair: -pair[1]):
        strings.rank_histogram.buckets.add(label=tag, sample_count=count)
    strings.weighted_string_stats.rank_histogram.CopyFrom(strings.rank_histogram)
    for tag, count in tagged[:20]:
        strings.top_values.add(value=tag, frequency=count)
