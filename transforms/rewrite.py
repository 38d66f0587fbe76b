"""Rewrites records into new shards. No record passes through a GroupByKey, except in a shuffle on Dataflow."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import apache_beam as beam

from shardwise import storage
from shardwise.config import Config
from shardwise.inputs import Listing
from shardwise.inputs.splits import check_split_name
from shardwise.profiles.candidates import propose_pairs
from shardwise.profiles.dataset import DatasetProfile
from shardwise.profiles.plan import ProfilePlan
from shardwise.profiles.sampling import Sample
from shardwise.profiles.shard import ShardProfile
from shardwise.records.batch import Batch
from shardwise.rewriting import layouts, sharding
from shardwise.rewriting.block import REASONS, REJECTS, Block
from shardwise.rewriting.commit import Outcome, listing_notes
from shardwise.rewriting.counts import RewriteCounts
from shardwise.rewriting.damage import check_manifests
from shardwise.rewriting.folder import RewriteFolder
from shardwise.rewriting.routing import route
from shardwise.rewriting.staging import Totals
from shardwise.stored.manifest import SkippedDamage
from shardwise.transforms.dedupe import DropDuplicates
from shardwise.transforms.merging import Merge
from shardwise.transforms.profile import MergeProfiles
from shardwise.transforms.progress import Progress
from shardwise.transforms.read import ReadShards
from shardwise.transforms.shuffle import ShuffleBlocks
from shardwise.transforms.side_inputs import optional_side_input
from shardwise.transforms.staging import StageBlocks


class RewriteShards(beam.PTransform):
    """Reads the listed shards, writes their records into `out` by the config, and emits the committed `Manifest`.

    With the `plan` from `PlanNormalization` it normalizes them, and otherwise copies them byte for byte. Making it
    raises ShardwiseError if `out` holds an input, or files that may not be replaced.
    """

    def __init__(
        self,
        listing: Listing,
        out: str | os.PathLike[str],
        plan: beam.PCollection | None = None,
        *,
        config: Config | None = None,
    ) -> None:
        super().__init__()
        config = config or Config()
        settings = config.rewrite
        if settings.shuffle and settings.seed is None:
            settings = settings.model_copy(update={"seed": secrets.randbits(32)})
        self._splits = tuple(map(check_split_name, settings.split or listing.splits))
        layouts.check_splits(self._splits, settings)
        self._config = config.model_copy(update={"rewrite": settings, "beam_args": ()})  # Those may hold secrets.
        self._is_dry_run = plan is not None and config.normalize.dry_run
        self.folder = RewriteFolder(storage.absolute(out), may_overwrite=settings.overwrite or self._is_dry_run)
        schema = [storage.absolute(config.schema_file)] if config.schema_file else []
        self.folder.check(listing, schema)
        self._listing = listing
        self._missing = check_manifests(listing.mismatches, settings.skip_damaged)
        self._plan = plan
        self._progress = Progress.current()

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        config, folder, plans = self._config, self.folder, optional_side_input(self._plan)
        routed = (
            begin
            | ReadShards(self._listing, config=self._reading())
            | "Route" >> beam.FlatMap(_route, config, plans).with_outputs("ledger", "rejects", main="records")
        )
        records, ledgers = routed.records, [routed.ledger]
        if config.rewrite.dedupe:
            records, dropped = records | DropDuplicates(self._listing, config, folder.scratch)
            ledgers.append(dropped)
        ledger = (
            ledgers
            | "FlattenCounts" >> beam.Flatten()
            | "MergeCounts" >> beam.CombineGlobally(Merge(RewriteCounts.merge))
        )
        outputs = optional_side_input(self._profile(records))
        outcome = ledger | "Check" >> beam.Map(
            _check, config, plans, outputs, self._splits, listing_notes(self._listing), self._missing
        )
        if self._is_dry_run:
            return outcome | "Foresee" >> beam.Map(_foresee)

        if config.rewrite.shuffle:
            records |= ShuffleBlocks(self._listing, config, folder.scratch)
        # Blocks are staged before they are flattened, since a Flatten may be held in memory.
        pieces = (
            records | StageBlocks(folder.scratch, bool(config.rewrite.shard_size)),
            routed.rejects | "StageRejects" >> StageBlocks(folder.scratch),
        )
        runs = pieces | beam.Flatten() | "GroupRuns" >> beam.GroupByKey()
        totals = runs | "Total" >> beam.Map(_total)
        cuts = outcome | "Cut" >> beam.Map(_cut, beam.pvalue.AsList(totals))
        side_cuts = beam.pvalue.AsSingleton(cuts)
        written = (
            (runs | "Assign" >> beam.FlatMap(_assign, side_cuts), cuts | "NameShards" >> beam.FlatMap(_every_shard))
            | "FlattenShards" >> beam.Flatten()
            | "GroupShards" >> beam.GroupByKey()
            | "Write" >> beam.Map(_write, side_cuts, folder, config, self._progress)
        )
        return outcome | "Commit" >> beam.Map(_commit, folder, beam.pvalue.AsList(written))

    def _reading(self) -> Config:
        """The config to read by, which keeps each shard to one reader if the shuffle's order needs that.

        A shuffle numbers a block's records from the block's start. Once records can be left out of a block, their
        numbers depend on where chunks start, and only a read of the whole shard starts them in the same places always.
        """
        settings = self._config.rewrite
        leaves_out = self._plan is not None or settings.split or settings.dedupe or settings.skip_damaged
        return self._config.model_copy(update={"workers": 1}) if settings.shuffle and leaves_out else self._config

    def _profile(self, records: beam.PCollection) -> beam.PCollection | None:
        """The profile of the output, if its schema or TFDS's features are to be written."""
        config = self._config
        if (self._plan is None or config.schema_file or self._is_dry_run) and config.rewrite.layout != "tfds":
            return None
        plan = ProfilePlan(config.limits, propose_pairs(Sample(self._listing.shards, config.limits), config))
        return records | "ProfileOutput" >> beam.Map(_profile, plan) | MergeProfiles(config=config)


def _route(batch: Batch, config: Config, plans: Iterable[Any]) -> Iterator[Any]:
    blocks, ledger = route(batch, config, next(iter(plans), None))
    yield beam.pvalue.TaggedOutput("ledger", ledger)
    for block in blocks:
        yield beam.pvalue.TaggedOutput("rejects", block) if block.split in (REJECTS, REASONS) else block


def _profile(block: Block, plan: ProfilePlan) -> ShardProfile:
    return ShardProfile.of(Batch(block.as_chunk(), plan.limits), plan)


def _check(
    ledger: RewriteCounts,
    config: Config,
    plans: Iterable[Any],
    outputs: Iterable[Any],
    splits: tuple[str, ...],
    notes: tuple[str, ...],
    missing: tuple[SkippedDamage, ...],
) -> Outcome:
    output = next(iter(outputs), DatasetProfile())
    outcome = Outcome(config, ledger, next(iter(plans), None), output, splits, notes, missing)
    outcome.check()
    return outcome


def _foresee(outcome: Outcome) -> Any:
    return outcome.manifest()


def _total(run: tuple[Any, Iterable[Any]]) -> tuple[Any, Any]:
    return run[0], Totals.of(run[1])


def _cut(outcome: Outcome, totals: list[Any]) -> Any:
    return sharding.plan_cuts(totals, outcome.ledger, outcome.config.rewrite)


def _assign(run: tuple[Any, Iterable[Any]], cuts: Mapping[str, sharding.Cut]) -> Iterator[tuple[Any, Any]]:
    (split, number), pieces = run
    return (((split, shard), piece) for shard, piece in sharding.assign(number, pieces, cuts[split]))


def _every_shard(cuts: Any) -> Iterator[tuple[Any, Any]]:
    """So that a shard with no records is written too."""
    return (((split, shard), None) for split, cut in cuts.items() for shard in range(cut.shards))


def _write(
    shard: tuple[Any, Iterable[Any]],
    cuts: Mapping[str, sharding.Cut],
    folder: RewriteFolder,
    config: Config,
    progress: Progress,
) -> Any:
    progress.advance(0)
    (split, number), pieces = shard
    return sharding.write_shard(split, number, filter(None, pieces), cuts[split], folder.scratch, config.rewrite)


def _commit(outcome: Outcome, folder: RewriteFolder, written: list[Any]) -> Any:
    return outcome.commit(folder, written)
