"""Two features' statistics, as counts in the same bins.

TFDV's own histograms have bins that follow each dataset's extremes, which on skewed data differ by chance.
"""

import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.summary.statistics.quantiles import Quantiles

Described: TypeAlias = statistics_pb2.FeatureNameStatistics

_PLACEHOLDERS = ("__LARGE_BYTES__", "__BYTES_VALUE__")
_MAX_CATEGORIES = 100
DATE = re.compile(r"(19|20)\d\d[-/]?[01]\d[-/]?[0-3]\d|1\d{9}(\d{3})*$")


class Bins(NamedTuple):
    """Each side's shares, which add up to 1."""

    labels: Sequence[str]
    before: Sequence[float]
    after: Sequence[float]


def bin_numbers(before: Quantiles, after: Quantiles) -> Bins:
    """Bin at the earlier side's deciles. A value that spans two deciles also gets a bin of its own."""
    deciles = [before.value_at(tenth / 10) for tenth in range(11)]
    repeated = {math.nextafter(value, -math.inf) for value in deciles if deciles.count(value) > 1}
    edges = sorted({*deciles[1:-1], *repeated})

    def shares(side: Quantiles) -> list[float]:
        below = [0.0, *map(side.share_up_to, edges), 1.0]
        return [high - low for low, high in itertools.pairwise(below)]

    return Bins([f"{edge:g}" for edge in [*edges, math.inf]], shares(before), shares(after))


def bin_categories(before: Described, after: Described) -> Bins:
    """Bin the most common values of either side. The others are too rare to affect the L-infinity distance."""
    sides = []
    for strings in (before.string_stats, after.string_stats):
        total = strings.common_stats.tot_num_values
        sides.append({bucket.label: bucket.sample_count / total for bucket in strings.rank_histogram.buckets})
    labels = sorted({label for side in sides for label in list(side)[:_MAX_CATEGORIES]}.difference(_PLACEHOLDERS))
    shares = [[side.get(label, 0.0) for label in labels] for side in sides]
    rest = [[max(1 - sum(side), 0) / _MAX_CATEGORIES] * _MAX_CATEGORIES for side in shares]
    return Bins([*labels, *[""] * _MAX_CATEGORIES], shares[0] + rest[0], shares[1] + rest[1])


def is_blob(described: Described) -> bool:
    tops = described.string_stats.top_values
    return bool(
        2 * sum(top.frequency for top in tops if top.value in _PLACEHOLDERS) > sum(top.frequency for top in tops)
    )


def is_dated(described: Described) -> bool:
    return all(DATE.match(top.value) for top in described.string_stats.top_values)
