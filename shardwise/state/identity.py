"""What makes two records the same: their inputs, whatever their ids, file names and labels."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.records.columns import FeatureId
from shardwise.records.decoder import DecodedRecords
from shardwise.scanner import row_hashes
from shardwise.state.empty_records import EmptyRecords

Hashes = NDArray[np.uint64]


class RecordHashes(NamedTuple):
    """One item for each row. A hash is 0 where the record has no such feature."""

    inputs: Hashes  # Without the context, if they are detailed enough to do without it.
    context: NDArray[np.uint32]  # What `inputs` lacks.
    labels: Hashes
    others: Hashes  # Of what is neither: ids, or under `duplicates.keys` the other inputs.
    is_empty: NDArray[np.bool_]  # Whether it has inputs, and they are only padding, zeros or blanks.
    is_compared: NDArray[np.bool_]  # False for an empty record, and for one that lacks a key.
    is_telling: NDArray[np.bool_]  # Whether it is compared, and so detailed that no match is due to chance.


@dataclass(frozen=True)
class Identity:
    """A feature that is named in no field is an input, so `Identity()` takes whole records."""

    labels: tuple[FeatureId, ...] = ()
    left_out: tuple[FeatureId, ...] = ()
    contents: tuple[FeatureId, ...] = ()  # The inputs whose detail can rule out chance: media, text, tokens, vectors.
    context: tuple[FeatureId, ...] = ()  # The inputs beside a picture or a text. It leaks whatever they are.
    keys: tuple[FeatureId, ...] = ()  # If the user gave any, they alone are compared.
    empty: EmptyRecords = field(default_factory=EmptyRecords)
    skips_zeros: bool = False  # Whether inputs that are all zero or blank are empty. A lone number is not.
    is_telling: bool = False  # Whether the inputs of a usual record are too many to match by chance.

    # These vary with the plan's sample and change no hash, so stored state outlives them.
    inputs: tuple[FeatureId, ...] = field(default=(), repr=False)  # Those that the sample has.
    bits: float = field(default=0.0, repr=False)  # Two records match by chance once in 2**bits, at the most.
    may_recur: bool = field(default=False, repr=False)  # Whether sound records can be equal, as two quiet days are.
    has_unique_id: bool = field(default=False, repr=False)  # Whether no two records share an id by chance.
    is_of_events: bool = field(default=False, repr=False)  # Whether the inputs say who did something, to the second.
    is_of_pictures: bool = field(default=False, repr=False)  # Or sounds, which no two splits are meant to share.
    has_shapes: bool = field(default=False, repr=False)  # Whether labels move with a picture, as boxes do.
    share: float = field(default=1.0, repr=False)  # Of the records, that is surely enough to fill a sample.

    def hashes(self, records: DecodedRecords, without: Collection[FeatureId] = (), seed: int = 0) -> RecordHashes:
        """Each `seed` gives hashes that are independent of the others'."""
        uses = [*self._uses, *((each.wire_name, each.is_list, row_hashes.NONE) for each in without)]
        default = row_hashes.OTHERS if self.keys else row_hashes.INPUTS
        rows = row_hashes.hash_rows(records.table, uses, default, seed, thresholds.TELLING_DETAIL)
        inputs, context = np.ascontiguousarray(rows["inputs"]), np.zeros(len(rows), np.uint32)
        held, filled, is_telling = rows["held"], rows["filled"], rows["detail"] >= thresholds.TELLING_DETAIL
        if uses := [(each.wire_name, each.is_list, row_hashes.INPUTS) for each in self.context if each not in without]:
            beside = row_hashes.hash_rows(records.table, uses, row_hashes.NONE, seed)
            inputs, context = inputs + beside["inputs"] * ~is_telling, beside["inputs"].astype(np.uint32) * is_telling
            held, filled = held + beside["held"], filled + beside["filled"]
        is_empty = ((held > 0) & (filled == 0) & self.skips_zeros) | self.empty.mask(records)
        if self.keys:
            is_compared = is_telling = held == len(self.keys)
        else:
            is_compared = (np.maximum(held, filled) > 0) & ~is_empty
            if self.is_telling:  # A row that is mostly zeros, as a cancelled order is, has less to tell than the rest.
                is_telling |= filled > np.minimum(held // 2, row_hashes.MAX_FILLED - 1)
            is_telling &= is_compared
        if (first_cut := records.first_row_over_limit) is not None and not self.keys:
            is_compared[first_cut:] = is_telling[first_cut:] = False  # They may differ in a name that was dropped.
        return RecordHashes(inputs, context, rows["labels"], rows["others"], is_empty, is_compared, is_telling)

    @cached_property
    def _uses(self) -> list[tuple[bytes, bool, int]]:
        """Of two uses for one feature, the later counts."""
        groups = (
            (self.contents, row_hashes.OTHERS if self.keys else row_hashes.MEASURED),
            (self.left_out, row_hashes.NONE if self.keys else row_hashes.OTHERS),
            (self.context, row_hashes.NONE),
            (self.labels, row_hashes.LABELS),
            (self.keys, row_hashes.INPUTS),
        )
        return [(each.wire_name, each.is_list, use) for features, use in groups for each in features]


def whole_hashes(records: DecodedRecords) -> Hashes:
    """For each row, a hash of all its features."""
    return np.ascontiguousarray(row_hashes.hash_rows(records.table, (), row_hashes.INPUTS)["inputs"])
