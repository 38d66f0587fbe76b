"""Proposes pairs from a small sample. The full read then confirms them, or not, on every record."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.config import Config
from shardwise.config.section import matches
from shardwise.records.columns import FeatureId
from shardwise.state.pairs import Pair, PairKind, PairSource, implied_lengths, lengths_by_row
from shardwise.state.sampling import Sample

MAX_PAIRS = 500
_MAX_LISTS = 1000
_ROWS_COMPARED = 50

PAIR_LIMITS = f"only {MAX_PAIRS} guessed pairs, among {_MAX_LISTS:,} lists, are checked; `structure.pairs` adds more"

_KIND_WORDS: dict[PairKind, re.Pattern[str]] = {
    "row_lengths": re.compile(r"(row[\W_]?)?(lens?|lengths?|sizes|counts)([\W_]?\d+)?$", re.IGNORECASE),
    "row_splits": re.compile(r"(row[\W_]?)?(splits?|offsets|indptr|ptr)([\W_]?\d+)?$", re.IGNORECASE),
    "indices": re.compile(r"(sparse[\W_]?)?(indices|indexes|index|idxs?|inds)([\W_]?\d+)?$", re.IGNORECASE),
}
_VALUE_WORDS = re.compile(r"((sparse|ragged|flat)[\W_]?)?(values?|vals?|weights|data)$", re.IGNORECASE)


def stem(values: str) -> str:
    """What is left of a name such as `tokens/values`."""
    return _without(_VALUE_WORDS, values)


class ProposedPairs(NamedTuple):
    pairs: tuple[Pair, ...]
    beyond_limits: tuple[FeatureId, ...]  # The lists that there was no room to check.


def propose_pairs(sample: Sample, config: Config) -> ProposedPairs:
    """The config's pairs, and those that the sample suggests. Broken records in the sample do not rule a pair out."""
    declared = [Pair(pair.values, *pair.positions, "config") for pair in config.structure.pairs]
    forbidden = config.structure.forbid
    # A single count, such as a number of boxes, is not a partition, and a scalar cannot be partitioned.
    lists = {
        column.feature.name: bool(len(column.ints))
        for column in sample.columns()
        if not column.feature.is_list and column.lengths.max() > 1 and column.feature.is_utf8
    }
    names = sorted(name for name in lists if not matches(name, forbidden))
    names, beyond = names[:_MAX_LISTS], names[_MAX_LISTS:]
    found = _matching_pairs(sample, names, [name for name in names if lists[name]]) if names else []
    taken = {pair.values for pair in declared}
    ranked = sorted((pair for pair in found if pair.values not in taken), key=rank)
    kept = [*declared, *ranked[:MAX_PAIRS]]
    checked = {pair.values for pair in kept}
    for pair in ranked[MAX_PAIRS:]:
        beyond += [pair.values, pair.positions] if pair.source == "names" or pair.values not in checked else []
    return ProposedPairs(_with_dimensions(kept), tuple(map(FeatureId, sorted(set(beyond)))))


def _with_dimensions(pairs: list[Pair]) -> tuple[Pair, ...]:
    indices: dict[str, list[str]] = defaultdict(list)
    for pair in sorted(pairs):
        indices[pair.values] += [pair.positions] if pair.kind == "indices" else []
    return tuple(
        pair._replace(dimensions=tuple(indices[pair.values])) if indices[pair.values][:1] == [pair.positions] else pair
        for pair in pairs
    )


def rank(pair: Pair) -> tuple[int, int, Pair]:
    """Orders pairs by the strength of their evidence, strongest first."""
    shared = len(os.path.commonprefix([pair.values, pair.positions]))  # noqa: RUF071
    return ("config", "names", "arithmetic").index(pair.source), -shared, pair


def _matching_pairs(sample: Sample, names: list[str], integers: list[str]) -> Iterator[Pair]:
    lengths = np.stack([lengths_by_row(sample, name) for name in names])
    by_stem = defaultdict(list)
    for place, name in enumerate(names):
        by_stem[stem(name).casefold()].append(place)

    for name in integers:
        own = lengths[names.index(name)]
        for kind, words in _KIND_WORDS.items():
            is_named = bool(words.search(name))
            named = by_stem[_without(words, name).casefold()] if is_named else []
            others = (
                [] if kind == "indices" else _by_arithmetic(lengths, implied_lengths(sample, name, kind), own, is_named)
            )
            for place in dict.fromkeys([*named, *others]):
                source: PairSource = "names" if place in named else "arithmetic"
                if names[place] != name:
                    yield Pair(names[place], name, kind, source)


def _by_arithmetic(
    lengths: NDArray[np.int64], implied: NDArray[np.int64], own: NDArray[np.int64], is_named: bool
) -> list[int]:
    """The features whose lengths mostly equal the implied ones, too often to be chance."""
    rows = np.flatnonzero(implied > 0)
    # A mask of ones, or of ones and zeros, also adds up to a length.
    is_mask = not (implied > own).any()
    if not len(rows) or (not is_named and (is_mask or len(np.unique(implied[rows])) < thresholds.MIN_DISTINCT_SUMS)):
        return []
    rows = rows[:: math.ceil(len(rows) / _ROWS_COMPARED)]
    agreement = (lengths[:, rows] == implied[rows]).mean(axis=1)
    return [int(place) for place in np.flatnonzero(agreement > thresholds.MAJORITY)]


def _without(words: re.Pattern[str], name: str) -> str:
    return re.sub(r"[\W_]+$", "", words.sub("", name, count=1))
