"""Token sequences: how each is padded, what each record holds, and their true lengths."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.records.chunks import locate
from shardwise.records.columns import Columns, FeatureId
from shardwise.records.decoder import DecodedRecords
from shardwise.records.tally import Tally
from shardwise.scanner import sequences
from shardwise.state.media import BoolArray
from shardwise.state.row_values import RowValues

_NOTHING, _REPEATS = 1, 2  # As in the scanner's sequences.h.


class MeasuredRows(NamedTuple):
    """Each array has an element for each row. A row of only padding has it all `after`."""

    tokens: RowValues
    before: NDArray[np.int64]  # The number of pad ids at the start.
    after: NDArray[np.int64]
    holds_nothing: BoolArray  # But padding and special tokens.
    repeats: BoolArray  # One token or a short phrase throughout.

    @property
    def unpadded(self) -> NDArray[np.int64]:
        """The lengths without the pad ids at either end."""
        return self.tokens.sizes - self.before - self.after


@dataclass(frozen=True)
class TokenSequence:
    """How one feature's token ids are laid out, as the plan's sample shows."""

    feature: FeatureId
    pad: int | None = None
    pads_left: bool = False
    specials: tuple[int, ...] = ()  # The tokens with which sequences start and end.
    ends_with_pad: bool = False  # Whether the first pad id is the end-of-text token, and so belongs to the sequence.
    is_packed: bool = False  # Whether records are cut from a stream of texts, and so are meant to be full.
    has_few_ids: bool = False  # As DNA has, in which short repeats occur by chance.

    @property
    def has_frame(self) -> bool:
        """Whether its sequences start or end with special tokens."""
        return any(self.specials)

    def measure(self, records: Columns) -> MeasuredRows:
        """The work is done once for each batch."""
        known = _measured.setdefault(records, {})
        if self not in known:
            known[self] = self._measure(RowValues.of(records, self.feature, "int64"))
        return known[self]

    def _measure(self, tokens: RowValues) -> MeasuredRows:
        packed = sequences.measure(
            tokens.values,
            tokens.offsets,
            self.pad,
            self.specials,
            min_repeated=thresholds.LONG_REPEAT if self.has_few_ids else thresholds.MIN_REPEATED_TOKENS,
            max_phrase=thresholds.MAX_PHRASE,
            min_repeats=thresholds.MIN_PHRASE_REPEATS,
            tokens_a_stray=thresholds.TOKENS_A_STRAY,
            few_tokens=0 if self.has_few_ids else thresholds.FEW_TOKENS,
            long_repeat=thresholds.LONG_REPEAT,
        )
        before, after, holding = np.frombuffer(packed, np.int64).reshape(-1, 3).T
        # Among padded lists one of no length is a fault of its length, which other checks report.
        is_judged = tokens.is_present if self.pad is None else tokens.sizes > 0
        return MeasuredRows(tokens, before, after, is_judged & (holding == _NOTHING), holding == _REPEATS)

    def true_lengths(self, rows: MeasuredRows) -> NDArray[np.int64]:
        """Without the padding. A pad id at the other end, as a decoder's input starts with, is a token."""
        sizes, unpadded = rows.tokens.sizes, rows.unpadded
        other_end = np.minimum(rows.after if self.pads_left else rows.before, 1) * (unpadded > 0)
        ends = other_end | self.ends_with_pad if self.pads_left else other_end + self.ends_with_pad
        lengths: NDArray[np.int64] = np.minimum(unpadded + ends, sizes)
        return lengths


_measured: WeakKeyDictionary[Columns, dict[TokenSequence, MeasuredRows]] = WeakKeyDictionary()


class TrueLengths(NamedTuple):
    """Of one feature, in one or more records."""

    lengths: tuple[int, ...]  # Each that occurs, ascending.
    records: tuple[int, ...]  # That have each of them.
    stored: int  # The number of values, with the padding.
    longest: Tally  # The records that have the last of the lengths.

    @staticmethod
    def of(records: DecodedRecords, sequence: TokenSequence) -> "TrueLengths | None":
        rows = sequence.measure(records)
        lengths, is_present = sequence.true_lengths(rows), rows.tokens.is_present
        if not is_present.any():
            return None
        distinct, counts = np.unique(lengths[is_present], return_counts=True)
        longest = locate(records.origin, records.frames[is_present & (lengths == distinct[-1])])
        return TrueLengths(tuple(distinct.tolist()), tuple(counts.tolist()), int(rows.tokens.offsets[-1]), longest)

    @staticmethod
    def merge(parts: Sequence["TrueLengths"]) -> "TrueLengths":
        lengths, places = np.unique(np.concatenate([part.lengths for part in parts]), return_inverse=True)
        records = np.bincount(places, np.concatenate([part.records for part in parts])).astype(np.int64)
        longest = Tally.merge(part.longest for part in parts if part.lengths[-1] == lengths[-1])
        stored = sum(part.stored for part in parts)
        return TrueLengths(tuple(lengths.tolist()), tuple(records.tolist()), stored, longest)

    @property
    def tokens(self) -> int:
        return sum(length * records for length, records in zip(self.lengths, self.records, strict=True))

    def quantile(self, share: float) -> int:
        """The least length that this share of the records are within."""
        reached = np.cumsum(self.records)
        return self.lengths[int(np.searchsorted(reached, share * reached[-1]))]


def true_lengths_of(records: DecodedRecords, planned: Iterable[TokenSequence]) -> Mapping[FeatureId, TrueLengths]:
    return {each.feature: found for each in planned if len(records) and (found := TrueLengths.of(records, each))}
