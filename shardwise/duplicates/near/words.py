"""Texts and token lists: MinHash proposes pairs, and an alignment of their words decides."""

import unicodedata
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.duplicates.near.parts import (
    Hashes,
    Pairs,
    PartSketches,
    as_binary,
    from_binary,
    mixed,
    packed_bits,
    row_offsets,
)
from shardwise.records.columns import Column, FeatureId, offsets_of
from shardwise.records.decoder import DecodedRecords
from shardwise.scanner import near

# Thai and Lao, Burmese, Khmer, and Chinese and Japanese put no space between words, so each letter counts as one.
_UNSPACED = ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x2E80, 0xA000), (0xF900, 0xFB00))
_MAX_COUNT = 0xFFFF


class Words(NamedTuple):
    """The hashed words of some rows, end to end."""

    hashes: NDArray[np.uint32]
    offsets: NDArray[np.int64]

    @staticmethod
    def of(column: Column | None, rows: int, are_numbers: bool) -> "Words":
        if not column:
            return Words(np.zeros(0, np.uint32), np.zeros(rows + 1, np.int64))
        if are_numbers:
            hashes, offsets = near.words_of_tokens(column.ints, row_offsets(column, "int64", rows))
        else:
            starts = row_offsets(column, "bytes", rows)
            hashes, offsets = near.words_of_texts(column.data, column.data_offsets, starts, _letters())
        return Words(np.frombuffer(hashes, np.uint32), np.frombuffer(offsets, np.int64))

    def where(self, is_kept: NDArray[np.bool_]) -> "Words":
        return Words(self.hashes[is_kept], offsets_of(is_kept)[self.offsets])

    def phrases(self, size: int) -> Hashes:
        """For each word, a hash of the `size` words that start with it, or 0 if its row ends sooner."""
        found, padded = np.zeros(len(self.hashes), np.uint64), np.append(self.hashes, np.zeros(size, np.uint32))
        for step in range(size):
            found = mixed(found, padded[step : step + len(found)].astype(np.uint64))
        found[np.arange(len(found)) + size > np.repeat(self.offsets[1:], np.diff(self.offsets))] = 0
        return found


def covered(starts: NDArray[np.bool_], size: int) -> NDArray[np.bool_]:
    """Which words are in one of the phrases of `size` that start where given."""
    found = starts.copy()
    for step in range(1, size):
        found[step:] |= starts[:-step]
    return found


@dataclass(frozen=True, eq=False)
class WordsPart:
    """A text's own words are those outside the template. Only they are hashed, and earn it the right to differ."""

    feature: FeatureId
    are_numbers: bool = False
    shingle: int = 2  # Words that are hashed together. More, where they are as few as a protein's letters.
    min_words: int = thresholds.NEAR_EDITED_WORDS  # With fewer of its own, a text may differ only in case and spacing.
    template: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))  # Its phrases, in ascending order.
    max_distance: int = thresholds.NEAR_TEXT_BITS

    @property
    def phrase(self) -> int:
        """The length of a template's phrases."""
        return self.shingle + 2

    def sketch(self, records: DecodedRecords) -> PartSketches:
        """A sketch is the number of the text's own words, and then 16 bits of every word."""
        own = words = Words.of(records.column(self.feature), len(records), self.are_numbers)
        if len(self.template):
            phrases = words.phrases(self.phrase)
            nearest = self.template[self.template.searchsorted(phrases) % len(self.template)]
            own = words.where(~covered(nearest == phrases, self.phrase))
        counts = np.maximum(np.diff(own.offsets) - self.are_numbers * thresholds.NEAR_SPECIAL_TOKENS, 0)
        data = np.insert(words.hashes.astype(np.uint16), words.offsets[:-1], np.minimum(counts, _MAX_COUNT))
        least = np.frombuffer(near.min_hashes(*own, self.shingle), np.uint32).reshape(-1, near.MIN_HASHES)
        bands, rows = thresholds.NEAR_BANDS, near.MIN_HASHES // thresholds.NEAR_BANDS
        keys = loose_keys = least[:, :bands].astype(np.uint64)
        for row in range(1, rows):
            keys = mixed(keys, least[:, row * bands : (row + 1) * bands].astype(np.uint64))
        bits = packed_bits(least * np.uint32(0x9E3779B1) >= 1 << 31)
        return PartSketches(
            as_binary(data, words.offsets + np.arange(len(words.offsets))),
            counts >= self._scaled(thresholds.NEAR_MIN_WORDS),
            np.ones(len(counts), bool),
            keys[:, None],
            np.broadcast_to(bits[:, None, None], (len(bits), 1, bands)),
            loose_keys,
        )

    def matches(self, sketches: pa.Array, pairs: Pairs) -> NDArray[np.bool_]:
        data, offsets = from_binary(sketches)
        words, offsets = data[: offsets[-1]].view(np.uint16), offsets // 2
        own = words[offsets[:-1]].astype(np.int64)[pairs].max(axis=1)
        allowed = (own * thresholds.NEAR_EDITS).astype(np.int64) * (own >= self._scaled(self.min_words))
        other = thresholds.NEAR_OTHER_TOKENS if self.are_numbers else thresholds.NEAR_OTHER_WORDS
        words, offsets = np.delete(words, offsets[:-1]), offsets - np.arange(len(offsets))
        found = near.match_words(words, offsets, pairs.ravel(), allowed, self.shingle + 1, self._scaled(other))
        return np.frombuffer(found, bool)

    def _scaled(self, words: int) -> int:
        return words * self.shingle // 2


@cache
def _letters() -> NDArray[np.uint16]:
    characters = map(chr, range(1 << 16))
    letters = np.array([ord(each.casefold()[0]) * (unicodedata.category(each)[0] in "LMN") for each in characters])
    for start, end in _UNSPACED:
        letters[start:end] = letters[start:end] > 0
    return letters.astype(np.uint16)
