"""Tells a template, such as a system prompt, from a text that was copied many times.

Both are phrases that many texts share. A template has slots: places where most of its texts say something of their own.
"""

import numpy as np

from shardwise import thresholds
from shardwise.duplicates.near.parts import Hashes
from shardwise.duplicates.near.words import Words, covered
from shardwise.records.columns import offsets_of


def template_of(words: Words, size: int) -> Hashes:
    """The phrases of `size` words that belong to a template, in ascending order. The texts must be distinct."""
    texts = len(words.offsets) - 1
    rows = np.repeat(np.arange(texts), np.diff(words.offsets))
    phrases, numbers = np.unique(words.phrases(size), return_inverse=True)
    held, holders = np.divmod(np.unique(numbers * texts + rows), max(texts, 1))
    counts = np.bincount(held, minlength=len(phrases))
    is_common = (counts >= max(thresholds.TEMPLATE_TEXTS, thresholds.TEMPLATE_SHARE * texts)) & (phrases != 0)
    if not is_common.any():
        return np.zeros(0, np.uint64)

    is_own = ~covered(is_common[numbers], size)
    is_inside = is_own[1:] & is_own[:-1] & (rows[1:] == rows[:-1])
    starts = np.flatnonzero(is_own & ~np.append(False, is_inside))
    ends = np.flatnonzero(is_own & ~np.append(is_inside, False)) + 1
    # A run of a text's own words is placed by the common phrase before it, or if it comes first by the one after it.
    is_first, is_last = starts == words.offsets[rows[starts]], ends == words.offsets[rows[starts] + 1]
    starts, ends, is_first = (each[~(is_first & is_last)] for each in (starts, ends, is_first))
    beside = numbers[np.where(is_first, ends, starts - size)]
    is_slot = np.bincount(beside, minlength=len(phrases))[beside] > thresholds.MAJORITY * counts[beside]
    # So many words in a row are no slip, wherever they are.
    is_filling = is_slot | (ends - starts >= 2 * size)
    filled = np.bincount(rows[starts[is_filling]], minlength=texts) > 0
    template: Hashes = phrases[is_common & (np.bincount(held, filled[holders]) > thresholds.MAJORITY * counts)]
    return template


def distinct_texts(words: Words, most_words: int) -> Words:
    """Each text once, evenly thinned to about `most_words` words."""
    lengths = np.diff(words.offsets)
    sums = np.diff(offsets_of(words.hashes)[words.offsets])
    rows = np.unique(sums, return_index=True)[1]
    is_kept = np.zeros(len(lengths), bool)
    is_kept[rows[:: int(lengths[rows].sum()) // most_words + 1]] = True
    return Words(words.hashes[np.repeat(is_kept, lengths)], offsets_of(lengths[is_kept]))
