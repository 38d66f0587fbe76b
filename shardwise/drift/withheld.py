"""Compares with a baseline whose values were withheld, by coarsening the other side in the same way."""

from collections import Counter
from dataclasses import replace

from shardwise import thresholds
from shardwise.summary.feature import FeatureSummary, Value
from shardwise.summary.withheld import snapped, tagged_counts


def coarsened(withheld: FeatureSummary, other: FeatureSummary) -> tuple[FeatureSummary, FeatureSummary]:
    """Both as ordinary summaries, whose values are tags and whose numbers are the baseline's rounded deciles."""
    numbers = withheld.rounded and other.numbers and snapped(other.numbers, withheld.rounded.values)
    return replace(_tagged(withheld), numbers=withheld.rounded), replace(_tagged(other), numbers=numbers)


def _tagged(summary: FeatureSummary) -> FeatureSummary:
    counts: Counter[Value] = Counter()
    for tag, count in tagged_counts(summary):
        counts[tag] += count
    # With more values, so many share a tag that one which came or went would not show.
    is_whole = counts.total() == summary.total and len(counts) <= thresholds.MAX_STABLE_CATEGORIES
    unlisted = 0 if is_whole else min(counts.values(), default=summary.total)
    return replace(summary, counts=dict(counts.most_common()), unlisted=unlisted, extremes=None, positions=None)
