"""Finds repeats, leaks and conflicting labels among the hashes of one bucket, or of a sample."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.duplicates.aliases import Aliases
from shardwise.records.tally import merge_by_key
from shardwise.state.occurrences import (
    MAX_HASH,
    IdentitySample,
    Indexes,
    Occurrences,
    first_in_group,
    in_order,
    is_first,
    joined,
    part_by_company,
)

MAX_PAIRS = 5
MAX_SHARDS = 1000
_SIZES = thresholds.MAX_COPIES + 2

RecordPlace = tuple[int, int, int]  # A source, a record's index and its offset.
# A "shared" record has a partner's picture or text, in any context. An "exact conflict" is not one of near copies.
Kind = Literal["repeat", "leak", "conflict", "shared", "exact conflict"]
# Plain records may match by chance, and are "twins" if their ids match too. Telling ones are "piled" if many match
# under different ids.
Level = Literal["plain", "twins", "telling", "piled"]
FIRST = np.dtype([("high", "<u8"), ("index", "<i8"), ("source", "<u4")])


class Repeats(NamedTuple):
    """Records that match another. Of repeats within a split, the first of each does not count."""

    records: int = 0
    sources: tuple[int, ...] = ()  # The first of those that hold them.
    pairs: tuple[tuple[RecordPlace, RecordPlace], ...] = ()  # One of them, and its partner.
    squares: int = 0  # The sum of the squared records of each hash, from which an estimate's error follows.
    doubles: int = 0  # The hashes that just two records have, in all the splits.
    altered: int = 0  # The records that differ from their partners in something that is not compared.
    near: int = 0  # Those of them that are only near copies.
    disputed: int = 0  # The records among whose partners the labels differ.
    firsts: bytes = b""  # If they were asked for: the first record of each hash in the split, as a FIRST.

    @staticmethod
    def merge(parts: Sequence["Repeats"]) -> "Repeats":
        records, sources, pairs, *sums, firsts = zip(Repeats(), *parts, strict=True)
        squares, doubles, altered, near, disputed = map(sum, sums)
        return Repeats(
            sum(records),
            tuple(sorted(set(itertools.chain(*sources)))[:MAX_SHARDS]),
            tuple(sorted(itertools.chain(*pairs))[:MAX_PAIRS]),
            squares,
            doubles,
            altered,
            near,
            disputed,
            b"".join(firsts),
        )


class MatchKey(NamedTuple):
    kind: Kind
    split: str  # That holds the records.
    other: str  # That holds their partners in a leak. Otherwise it is `split`.
    level: Level


@dataclass(frozen=True)
class Matches:
    """`Matches()` are those of no records. A record is *plain* unless it is too detailed to match by chance."""

    found: Mapping[MatchKey, Repeats] = field(default_factory=dict)
    plain: Mapping[str, int] = field(default_factory=dict)  # The plain records of each split.
    sizes: tuple[int, ...] = (0,) * _SIZES  # How many of their hashes occur 0, 1, 2... times. The last is "or more".
    piles: int = 0  # The hashes that are piled.
    share: float = 1.0  # Of all hashes, that were looked at. No count here is scaled up.
    paths: Mapping[int, str] = field(default_factory=dict)  # Of the sources, if they came with the hashes.
    aliases: Aliases = field(default_factory=Aliases, compare=False)

    @staticmethod
    def merge(parts: Sequence["Matches"]) -> "Matches":
        """Of different buckets."""
        return Matches(
            merge_by_key((part.found for part in parts), Repeats.merge),
            merge_by_key((part.plain for part in parts), sum),
            tuple(map(sum, zip(Matches().sizes, *(part.sizes for part in parts), strict=True))),
            sum(part.piles for part in parts),
        )

    @staticmethod
    def of_samples(samples: Mapping[str, IdentitySample]) -> "Matches":
        """By split. They are cut to the lowest ceiling, so that every match of a record in them is in them too."""
        ceiling = min((sample.trimmed().ceiling for sample in samples.values()), default=MAX_HASH)
        splits, parts = sorted(samples), []
        for number, split in enumerate(splits):
            rows = samples[split].rows
            rows = rows.take(np.flatnonzero(rows["high"] <= np.uint64(ceiling)))
            rows["split"] = number
            parts.append(rows.tobytes())
        paths = {number: path for sample in samples.values() for number, path in sample.paths.items()}
        return replace(find_matches(joined(parts), splits), share=(ceiling + 1) / 2**64, paths=paths)


def find_matches(rows: Occurrences, splits: Sequence[str], lists_all: bool = False) -> Matches:
    """`rows` must hold every occurrence of each of its hashes. `lists_all` asks for `Repeats.firsts`."""
    alone, shared = part_by_company(rows)
    some = rows.take(shared)
    groups = _Groups(_viewed(some), lists_all)
    found = by_content = exact = groups.found(splits)
    if some["context"].any():
        by_content = _Groups(_viewed(some, by_context=False), lists_all).found(splits)
    if some["is_near"].any():
        exact = _Groups(_viewed(some, joins_near=False), lists_all).found(splits)
    found = {
        **found,
        **{key._replace(kind="shared"): each for key, each in by_content.items() if key.kind == "leak"},
        **{
            key._replace(kind="shared"): Repeats(each.records)
            for key, each in by_content.items()
            if key.kind == "repeat"
        },
        **{key._replace(kind="exact conflict"): each for key, each in exact.items() if key.kind == "conflict"},
    }
    is_plain = ~rows["is_telling"]
    plain = np.bincount(rows["split"][is_plain], rows["count"][is_plain], len(splits)).astype(np.int64).tolist()
    sizes = np.bincount(np.minimum(groups.plain_sizes(), _SIZES - 1), minlength=_SIZES)
    sizes[1] += np.count_nonzero(is_plain[alone])
    return Matches(found, dict(zip(splits, plain, strict=True)), tuple(sizes.tolist()), groups.piles)


def _viewed(rows: Occurrences, by_context: bool = True, joins_near: bool = True) -> Occurrences:
    """In order, and with `high` and `low` equal in just the records that are to match."""
    rows = rows.copy()
    is_near, own = rows["is_near"].copy(), rows["low"].copy()
    rows["low"] *= ~is_near
    if joins_near:
        rows["variant"] = np.where(is_near, own, rows["variant"])
    else:
        rows["high"], rows["is_near"] = np.where(is_near, own, rows["high"]), False
    if by_context:
        rows["high"] += rows["context"]
    rows["context"] = 0
    return in_order(rows)


class _Groups:
    """Occurrences in order. A group has one hash, and every array has an item for each row."""

    def __init__(self, rows: Occurrences, lists_all: bool) -> None:
        self._rows, self._lists_all = rows, lists_all
        self._is_new = is_first(rows["high"], rows["low"])
        self._groups = groups = np.cumsum(self._is_new) - 1
        self._sizes = np.bincount(groups, rows["count"]).astype(np.int64)[groups]
        self._variants = groups.astype(np.uint64) << np.uint64(32) | rows["variant"]
        labels = rows["label"]
        self._labelled = first_in_group(labels != 0, groups)
        self._relabelled = first_in_group((labels != 0) & (labels != labels[self._labelled]), groups)
        is_varied = first_in_group(rows["variant"] != rows["variant"][self._is_new][groups], groups) >= 0
        is_telling = rows["is_telling"]
        is_piled = is_telling & is_varied & (self._sizes >= thresholds.ALIKE_BY_NATURE) & ~rows["is_near"]
        self._levels: dict[Level, NDArray[np.bool_]] = {
            "plain": ~is_telling & is_varied,
            "twins": ~is_telling & ~is_varied,
            "telling": is_telling & ~is_piled,
            "piled": is_piled,
        }
        self.piles = int(np.sum(is_piled & self._is_new))

    def plain_sizes(self) -> NDArray[np.int64]:
        return np.asarray(self._sizes[self._is_new & ~self._rows["is_telling"]])

    def found(self, splits: Sequence[str]) -> dict[MatchKey, Repeats]:
        return {
            MatchKey(kind, splits[split], splits[other], level): repeats
            for level, is_chosen in self._levels.items()
            for kind, split, other, repeats in self._matches(is_chosen)
            if repeats.records
        }

    def _matches(self, is_chosen: NDArray[np.bool_]) -> Iterator[tuple[Kind, int, int, Repeats]]:
        rows, places = self._rows, np.arange(len(self._rows))
        masks = {split: is_chosen & (rows["split"] == split) for split in np.unique(rows["split"][is_chosen]).tolist()}
        for other, is_there in masks.items():
            firsts, has_twin = first_in_group(is_there, self._groups), np.isin(self._variants, self._variants[is_there])
            is_later = np.ones(len(rows), bool)
            is_later[places[is_there][np.unique(self._variants[is_there], return_index=True)[1]]] = False
            yield "repeat", other, other, self._of(is_there & (firsts != places), firsts, is_later, firsts)
            for split in np.unique(rows["split"][is_chosen & ~is_there & (firsts >= 0)]).tolist():
                yield "leak", split, other, self._of(masks[split] & (firsts >= 0), firsts, has_twin, places)
            yield "conflict", other, other, self._conflicts(is_there)

    def _conflicts(self, is_there: NDArray[np.bool_]) -> Repeats:
        labels, labelled, relabelled = self._rows["label"], self._labelled, self._relabelled
        partners = np.where(labels == labels[labelled], relabelled, labelled)
        is_member = is_there & (relabelled >= 0) & (labels != 0)
        found = self._of(is_member, partners, self._variants == self._variants[partners], np.arange(len(labels)))
        # Each match is shown once, from the side of its later label.
        shown = np.flatnonzero(is_member & (relabelled == np.arange(len(labels))))
        return found._replace(pairs=self._pairs(shown, partners))

    def _of(self, is_match: NDArray[np.bool_], partners: Indexes, has_twin: NDArray[np.bool_], own: Indexes) -> Repeats:
        """`own` leads from the first match of a hash to the first record that has it in that split."""
        if not len(at := np.flatnonzero(is_match)):
            return Repeats()
        rows, counts = self._rows, self._rows["count"][at]
        starts = np.flatnonzero(is_first(self._groups[at]))
        by_hash, is_altered = np.add.reduceat(counts, starts), ~has_twin[at]
        return Repeats(
            int(counts.sum()),
            tuple(np.unique(rows["source"][at])[:MAX_SHARDS].tolist()),
            self._pairs(at, partners),
            int(by_hash @ by_hash),
            int(np.sum(self._sizes[at[starts]] == 2)),
            int(counts[is_altered].sum()),
            int(counts[is_altered & rows["is_near"][at]].sum()),
            int(counts[self._relabelled[at] >= 0].sum()),
            rows.take(own[at[starts]])[["high", "index", "source"]].astype(FIRST).tobytes() if self._lists_all else b"",
        )

    def _pairs(self, at: Indexes, partners: Indexes) -> tuple[tuple[RecordPlace, RecordPlace], ...]:
        """The first record of each of the first few hashes, with its partner."""
        rows, at = self._rows, at[is_first(self._groups[at])]
        first = at[np.lexsort((rows["index"][at], rows["source"][at]))[:MAX_PAIRS]]
        places = rows[["source", "index", "offset"]]
        return tuple(zip(places[first].tolist(), places[partners[first]].tolist(), strict=True))
