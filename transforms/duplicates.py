"""Finds every repeat, leak and conflicting label."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import apache_beam as beam
from apache_beam.pvalue import AsSingleton

from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.duplicates.aliases import Aliases
from shardwise.duplicates.buckets import bucket_count, identity_buckets, realiased
from shardwise.duplicates.repeats import Matches, find_matches
from shardwise.inputs import Listing
from shardwise.records.batch import Batch
from shardwise.state.identity import Identity
from shardwise.state.occurrences import joined
from shardwise.state.plan import ProfilePlan
from shardwise.state.sampling import Sample
from shardwise.summary.identity_plan import plan_identity
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.merging import Merge
from shardwise.transforms.near_duplicates import FindNearCopies
from shardwise.transforms.side_inputs import Given, as_argument, derived, given

_Buckets = Iterable[tuple[int, bytes]]


class FindDuplicates(beam.PTransform):
    """From `Batch`es to one exact account of the records that match within and across splits, for `CheckShards`.

    Locally and on Flink, a `scratch` folder keeps the hashes out of memory. Its files are the caller's to remove.
    `plan` is the one that `ProfileShards` was given, if any. `lists_all` keeps each hash that matched, for `--reject`.
    """

    def __init__(
        self,
        listing: Given[Listing],
        *,
        config: Config | None = None,
        scratch: str | None = None,
        plan: Given[ProfilePlan] | None = None,
        lists_all: bool = False,
    ) -> None:
        super().__init__()
        self._config = config = config or Config()
        self._identity = derived("Identity", _identity, listing, plan, config)
        self._listing, self._scratch, self._lists_all = listing, scratch, lists_all

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[Matches]:
        splits = as_argument(derived("Splits", _splits, self._listing))
        count = as_argument(derived("BucketCount", _bucket_count, self._listing))
        execution = Execution.of(self._config, self._scratch)
        hashing = derived("Hashing", _hashing, self._listing, self._identity)
        buckets = batches | "Hash" >> given(beam.FlatMap, _hash, hashing) | Exchange(execution)
        if (aliases := self._aliases(batches)) is not None:
            moved = buckets | "Alias" >> beam.FlatMap(realiased, AsSingleton(aliases), count)
            buckets = moved | "ExchangeAliased" >> Exchange(execution)
        matches = (
            buckets
            | "Match" >> beam.Map(_match, splits, self._lists_all)
            | "MergeMatches" >> beam.CombineGlobally(Merge(Matches.merge, scratch=execution.value_scratch))
        )
        if aliases is None or not self._lists_all:
            return matches
        return matches | "KeepAliases" >> beam.Map(_with_aliases, AsSingleton(aliases))

    def _aliases(self, batches: beam.PCollection[Batch]) -> beam.PCollection[Aliases] | None:
        if not self._config.duplicates.near:
            return None
        return batches | FindNearCopies(self._listing, self._identity, self._config, self._scratch)


def _identity(listing: Listing, plan: ProfilePlan | None, config: Config) -> Identity | None:
    return plan.identity if plan else plan_identity(Sample(listing.shards, config.limits), config)


def _splits(listing: Listing) -> list[str]:
    return listing.splits


def _bucket_count(listing: Listing) -> int:
    return bucket_count(listing.size)


def _hashing(listing: Listing, identity: Identity | None) -> Callable[[Batch], _Buckets]:
    return partial(identity_buckets, listing.splits, _bucket_count(listing), identity)


def _hash(hashing: Callable[[Batch], _Buckets], batch: Batch) -> _Buckets:
    return hashing(batch)


def _match(bucket: tuple[int, Iterable[bytes]], splits: Sequence[str], lists_all: bool) -> Matches:
    return find_matches(joined(bucket[1]), splits, lists_all)


def _with_aliases(matches: Matches, aliases: Aliases) -> Matches:
    return replace(matches, aliases=aliases)
