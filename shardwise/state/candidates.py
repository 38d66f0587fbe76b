"""Proposes pairs from a small sample. The full read then confirms them, or not, on every record."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from shardwise.config import Config
from shardwise.config.section import matches
from shardwise.state.pairs import Grounds, Pair, Role, implied_lengths, lengths_by_row
from shardwise.state.sampling import Sample

MAX_PAIRS = 200

_MAX_LISTS = 1000

_ROLE_WORDS: dict[Role, re.Pattern[str]] = {
    "row_lengths": re.compile(r"(row[\W_]?)?(lens?|lengths?|sizes|counts)([\W_]?\d+)?$", re.IGNORECASE),
    "row_splits": re.compile(r"(row[\W_]?)?(splits?|offsets|indptr|ptr)([\W_]?\d+)?$", re.IGNORECASE),
    "indices": re.compile(r"(sparse[\W_]?)?(indices|indexes|index|idxs?|inds)([\W_]?\d+)?$", re.IGNORECASE),
}
_VALUE_WORDS = re.compile(r"((sparse|ragged|flat)[\W_]?)?(values?|vals?|weights|data)$", re.IGNORECASE)


def stem(values: str) -> str:
    """What is left of a name such as `tokens/values`."""
    return _without(_VALUE_WORDS, values)


def propose_pairs(sample: Sample, config: Config) -> tuple[Pair, ...]:
    """The config's pairs, and those that the sample suggests. Broken records in the sample do not rule a pair out."""
    declared = [Pair(pair.values, *pair.guide, "config") for pair in config.structure.pairs]
    forbidden = config.structure.forbid
    # A single count, such as a number of boxes, is not a partition, and a scalar cannot be partitioned.
    lists = {
        column.feature.name: bool(len(column.ints))
        for column in sample.columns()
        if not column.feature.is_list and column.lengths.max() > 1 and column.feature.is_utf8
    }
    names = sorted(name for name in lists if not matches(name, forbidden))
    names = names[:_MAX_LISTS]
    found = _matching_pairs(sample, names, [name for name in names if lists[name]]) if names else []
    taken = {pair.values for pair in declared}
    ranked = sorted((pair for pair in found if pair.values not in taken), key=rank)
    return (*declared, *ranked[:MAX_PAIRS])


def rank(pair: Pair) -> tuple[int, int, Pair]:
    """Orders pairs by the strength of their evidence, strongest first."""
    shared = len(os.path.commonprefix([pair.values, pair.guide]))  # noqa: RUF071
    return ("config", "names", "arithmetic").index(pair.grounds), -shared, pair


def _matching_pairs(sample: Sample, names: list[str], integers: list[str]) -> Iterator[Pair]:
    lengths = np.stack([lengths_by_row(sample, name) for name in names])
    by_stem = defaultdict(list)
    for place, name in enumerate(names):
        by_stem[stem(name).casefold()].append(place)

    for guide in integers:
        guide_lengths = lengths[names.index(guide)]
        for role, words in _ROLE_WORDS.items():
            named = by_stem[_without(words, guide).casefold()] if words.search(guide) else []
            implied = implied_lengths(sample, guide, role)
            others = (
                _by_arithmetic(lengths, implied, guide_lengths, bool(words.search(guide))) if role != "indices" else []
            )
            for place in dict.fromkeys([*named, *others]):
                grounds: Grounds = "names" if place in named else "arithmetic"
                has_values = (lengths[place] > 0) | (guide_lengths > 0)
                if names[place] != guide and ((lengths[place] == implied) & has_values).any():
                    yield Pair(names[place], guide, role, grounds)


def _by_arithmetic(
    lengths: NDArray[np.int64], implied: NDArray[np.int64], guide_lengths: NDArray[np.int64], sounds_like_guide: bool
) -> list[int]:
    """The features whose lengths mostly equal the implied ones, too often to be chance."""
    rows = np.flatnonzero(implied > 0)
    # A mask of ones, or of ones and zeros, also adds up to a length.
    is_mask = not (implied > guide_lengths).any()
    if not len(rows) or (not sounds_like_guide and (is_mask or len(np.unique(implied[rows])) < 3)):
        return []
    rows = rows[:: math.ceil(len(rows) / 50)]
    return [int(place) for place in np.flatnonzero((lengths[:, rows] == implied[rows]).mean(axis=1) > 0.5)]


def _without(words: re.Pattern[str], name: str) -> str:
    return re.sub(r"[\W_]+$", "", words.sub("", name, count=1))
