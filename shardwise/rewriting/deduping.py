"""Finds the records that repeat an earlier one of their split, and removes them from staged blocks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.config import Config, Limits
from shardwise.duplicates.buckets import scatter
from shardwise.inputs import Listing
from shardwise.records.decoder import DecodedRecords
from shardwise.records.fingerprints import fingerprints
from shardwise.records.frames import FramedRecords
from shardwise.rewriting.block import Block, RunKey
from shardwise.rewriting.counts import RewriteCounts
from shardwise.rewriting.staging import StagedBlock, read_staged
from shardwise.state.identity import Identity
from shardwise.state.occurrences import Occurrences, in_order, is_first, joined, occurrences_at
from shardwise.state.sampling import Sample
from shardwise.summary.identity_plan import plan_identity

_INDEXES_AT_ONCE = 1 << 16  # Each value of a GroupByKey must fit Flink's sort buffer.


class Copies(NamedTuple):
    """Some records of one run that repeat an earlier record."""

    indexes: NDArray[np.int64]
    relabelled: int = 0  # Of any run: repeats that bring another label. They go only under `duplicates.keys`.


@dataclass(frozen=True)
class Fingerprinted:
    buckets: list[tuple[int, bytes]]  # The block's distinct records, by their bucket of fingerprints.
    copies: list[tuple[RunKey, Copies]]  # Its records that repeat one in the same block.


@dataclass(frozen=True)
class CopyFinder:
    """A copy has the same inputs and labels. If the inputs could match by chance, all else must be the same too."""

    splits: tuple[str, ...]
    buckets: int
    limits: Limits
    identity: Identity

    def fingerprint(self, block: Block) -> Fingerprinted:
        rows = self._occurrences(block)
        rows["split"] = self.splits.index(block.split)
        rows = rows[(rows["high"] | rows["low"]) != 0]
        rows = rows.take(np.lexsort((rows["label"], rows["low"], rows["high"])))
        is_new = is_first(rows["high"], rows["low"], rows["label"])
        copies = _in_parts((block.split, block.run), rows["index"][~is_new])
        return Fingerprinted(list(scatter(rows[is_new], self.buckets)), list(copies))

    def _occurrences(self, block: Block) -> Occurrences:
        """Both words of the hash are 0 for a record that lacks a key, and for an empty one that has no id."""
        records, decoded = block.records, DecodedRecords(block.records, self.limits)
        words = fingerprints(records, (), self.limits.nesting)[0] if block.keys is None else block.keys
        rows = occurrences_at(records.frames, words[:, 0], block.run)
        rows["low"] = words[:, 1]
        found, places = self.identity.hashes(decoded), np.flatnonzero(decoded.is_decoded)
        rows["label"][places] = found.labels
        if block.keys is None and (is_telling := found.is_telling).any():
            rows["high"][places[is_telling]] = found.inputs[is_telling]
            rows["low"][places[is_telling]] = self.identity.hashes(decoded, seed=1).inputs[is_telling]
        if block.leaders is not None:
            is_near = block.leaders != 0
            rows["high"][is_near], rows["low"][is_near] = block.leaders[is_near], 0
        rows["high"][places] += found.context
        idle = places[found.is_empty & (found.others == 0)]
        rows["high"][idle] = rows["low"][idle] = 0
        return rows

    def match(self, bucket: tuple[int, Iterable[bytes]]) -> Iterator[tuple[RunKey, Copies]]:
        """The records of one bucket of fingerprints that repeat one in an earlier block, or dispute its label."""
        rows = in_order(joined(bucket[1]))
        is_later = ~is_first(rows["high"], rows["low"], rows["split"])
        order = np.lexsort((rows["label"], np.cumsum(~is_later)))
        rows, is_later = rows.take(order), is_later[order]
        is_new = is_first(rows["high"], rows["low"], rows["split"], rows["label"])
        is_relabelled, is_dropped = is_later & is_new, is_later if self.identity.keys else ~is_new
        if is_relabelled.any():
            run = self.splits[rows["split"][0]], int(rows["source"][0])
            yield run, Copies(np.empty(0, np.int64), int(is_relabelled.sum()))
        later = rows[is_dropped]
        later = later.take(np.lexsort((later["source"], later["split"])))
        for part in np.split(later, np.flatnonzero(is_first(later["split"], later["source"])))[1:]:
            yield from _in_parts((self.splits[part["split"][0]], int(part["source"][0])), part["index"].copy())


def identity_of_copies(listing: Listing, config: Config) -> Identity:
    """Only a picture, a text or an embedding makes a copy of a record with another id. Equal readings do not."""
    identity = plan_identity(Sample(listing.shards, config.limits), config)
    return replace(identity, is_telling=False, contents=() if identity.may_recur else identity.contents)


def count_copies(copies: tuple[RunKey, Copies]) -> RewriteCounts:
    """To be added to the counts from routing, in which these records passed."""
    count = len(copies[1].indexes)
    return RewriteCounts(passed=-count, duplicates=count, relabelled=copies[1].relabelled)


def without_copies(run: tuple[RunKey, tuple[Iterable[StagedBlock], Iterable[Copies]]]) -> Iterator[Block]:
    (split, number), (blocks, copies) = run
    dropped = np.sort(np.concatenate([np.empty(0, np.int64), *(each.indexes for each in copies)]))
    ordered, index = sorted(blocks), 0
    for staged, (window, _, frames) in zip(ordered, read_staged(ordered), strict=True):
        place, offset = staged.place
        index = index if offset else place
        is_kept = np.ones(staged.records, bool)
        first, last = np.searchsorted(dropped, [index, index + staged.records])
        is_kept[dropped[first:last] - index] = False
        if is_kept.any():
            yield Block.gathered(split, number, index, FramedRecords(window, 0, frames[is_kept]))
        index += staged.records


def _in_parts(run: RunKey, indexes: NDArray[np.int64]) -> Iterator[tuple[RunKey, Copies]]:
    return ((run, Copies(indexes[at : at + _INDEXES_AT_ONCE])) for at in range(0, len(indexes), _INDEXES_AT_ONCE))
