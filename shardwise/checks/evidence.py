"""What checks gather from shards: groups of shards that have something in common, in bounded space."""

import itertools
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from shardwise.records.tally import Location, Tally
from shardwise.state.shard import ShardProfile

MAX_PATHS = 1000
MAX_EXAMPLES = 10


class Group(NamedTuple):
    """`Group()` has no shards. `hits` counts the records that show whatever the group is about."""

    shards: int = 0
    paths: tuple[str, ...] = ()
    splits: frozenset[str] = frozenset()
    records: int = 0
    largest: int = 0  # The records of its largest shard.
    hits: int = 0
    first: tuple[Location, ...] = ()
    total: int = 0  # A sum of the check's choosing, such as of the bytes that were skipped.
    bounds: tuple[int, ...] = ()  # The least and greatest of some numbers of the check's choosing.

    @staticmethod
    def of(shard: ShardProfile, hits: Tally, total: int = 0, bounds: tuple[int, ...] = ()) -> "Group":
        path, split, records = shard.shard.path, shard.shard.split, shard.records
        return Group(1, (path,), frozenset([split]), records, records, hits.total, hits.first, total, _ends(bounds))

    @staticmethod
    def merge(groups: Iterable["Group"]) -> "Group":
        """Join groups that share no shard."""
        shards, paths, splits, records, largest, hits, first, total, bounds = zip(Group(), *groups, strict=True)
        chain = itertools.chain.from_iterable
        return Group(
            sum(shards),
            tuple(sorted(chain(paths))[:MAX_PATHS]),
            frozenset(chain(splits)),
            sum(records),
            max(largest),
            sum(hits),
            tuple(sorted(chain(first))[:MAX_EXAMPLES]),
            sum(total),
            _ends(tuple(chain(bounds))),
        )

    def among(self, records: int) -> "Group":
        """One shard's group, if only so many of its records count."""
        return self._replace(records=records, largest=records)

    def uncounted(self) -> "Group":
        """The same shards, for a finding in which no single record is at fault."""
        return self._replace(hits=0, first=())

    @property
    def weight(self) -> tuple[int, int]:
        """Orders groups from minority to majority."""
        return self.shards, self.records


def _ends(numbers: tuple[int, ...]) -> tuple[int, ...]:
    return (min(numbers), max(numbers)) if numbers else ()


# By finding code, subject and label. Each check defines its own subjects and labels.
Evidence: TypeAlias = Mapping[tuple[str, Hashable, Hashable], Group]
