"""Finds every repeat, leak and conflicting label."""

from collections.abc import Iterable, Sequence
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
from shardwise.state.occurrences import joined
from shardwise.state.plan import ProfilePlan
from shardwise.state.sampling import Sample
from shardwise.summary.identity_plan import plan_identity
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.merging import Merge


class FindDuplicates(beam.PTransform):
    """From `Batch`es to one exact account of the records that match within and across splits, for `CheckShards`.

    Locally and on Flink, a `scratch` folder keeps the hashes out of memory. Its files are the caller's to remove.
    `plan` is the one that `ProfileShards` was given, if any. `lists_all` keeps each hash that matched, for `--reject`.
    """

    def __init__(
        self,
        listing: Listing,
        *,
        config: Config | None = None,
        scratch: str | None = None,
        plan: ProfilePlan | None = None,
        lists_all: bool = False,
    ) -> None:
        super().__init__()
        self._config = config = config or Config()
        self._identity = plan.identity if plan else plan_identity(Sample(listing.shards, config.limits), config)
        self._listing, self._scratch, self._lists_all = listing, scratch, lists_all

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[Matches]:
        splits, count = self._listing.splits, bucket_count(self._listing.size)
        execution = Execution.of(self._config, self._scratch)
        hashing = partial(identity_buckets, splits, count, self._identity)
        buckets = batches | "Hash" >> beam.FlatMap(hashing) | Exchange(execution)
        if (aliases := self._aliases(batches)) is not None:
            moved = buckets | "Alias" >> beam.FlatMap(realiased, AsSingleton(aliases), count)
            buckets = moved | "ExchangeAliased" >> Exchange(execution)
        matches = (
            buckets
            | "Match" >> beam.Map(_match, splits, self._lists_all)
            | "MergeMatches" >> beam.CombineGlobally(Merge(Matches.merge))
        )
        if aliases is None or not self._lists_all:
            return matches
        return matches | "KeepAliases" >> beam.Map(_with_aliases, AsSingleton(aliases))

    def _aliases(self, batches: beam.PCollection[Batch]) -> beam.PCollection[Aliases] | None:
        return None


def _match(bucket: tuple[int, Iterable[bytes]], splits: Sequence[str], lists_all: bool) -> Matches:
    return find_matches(joined(bucket[1]), splits, lists_all)


def _with_aliases(matches: Matches, aliases: Aliases) -> Matches:
    return replace(matches, aliases=aliases)
