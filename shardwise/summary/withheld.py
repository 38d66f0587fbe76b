"""What stands in for a withheld feature's values in a later comparison: tags, and rounded deciles."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import xxhash

from shardwise.summary.feature import FeatureSummary
from shardwise.summary.quantiles import Quantiles

DIGITS = 3  # Of a decile. That shows a shift of 1%, and is far too few for an id or a phone number.

_MAX_CLASSES = 50


def tagged_counts(summary: FeatureSummary) -> list[tuple[str, int]]:
    """The counts of the commonest strings, or of a few small integers, each under one byte of its value's hash.

    One value in 256 has any given tag, so no value can be read back from one.
    """
    if summary.is_withheld:
        return list(summary.tags)
    if summary.kind == "bytes":
        labels = list(map(str, summary.counts))
    elif len(summary.counts) <= _MAX_CLASSES and all(_is_small_integer(float(each)) for each in summary.counts):
        labels = [str(int(each)) for each in summary.counts]
    else:
        return []
    tagged = zip(map(_tag, labels), summary.counts.values(), strict=True)
    return sorted(tagged, key=lambda pair: (-pair[1], pair[0]))


def rounded_deciles(quantiles: Quantiles) -> Quantiles:
    return snapped(quantiles, _edges(quantiles))


def snapped(quantiles: Quantiles, edges: Sequence[float]) -> Quantiles:
    """The same distribution, with each number raised to the next edge. The last edge is infinity."""
    return Quantiles(edges, [*map(quantiles.share_up_to, edges[:-1]), 1.0])


def _is_small_integer(number: float) -> bool:
    return number.is_integer() and abs(number) < 10**DIGITS


def _tag(value: str) -> str:
    return xxhash.xxh3_64_hexdigest(value.encode())[:2]


def _edges(quantiles: Quantiles) -> list[float]:
    """The inner deciles, rounded up. A value that spans two also gets an edge below it, and so a bin of its own."""
    deciles = [quantiles.value_at(tenth / 10) for tenth in range(1, 10)]
    above = {_rounded(value, ROUND_CEILING) for value in deciles}
    below = {math.nextafter(_rounded(value, ROUND_FLOOR), -math.inf) for value in deciles if deciles.count(value) > 1}
    return [*sorted(filter(math.isfinite, above | below)), math.inf]


def _rounded(value: float, rounding: str) -> float:
    return float(Context(DIGITS, rounding).plus(Decimal(value)))
