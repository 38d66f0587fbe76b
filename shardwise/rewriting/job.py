"""What is settled about a rewrite before any record is read."""

import os
import secrets
from dataclasses import dataclass

from shardwise import storage
from shardwise.config import Config
from shardwise.duplicates.buckets import bucket_count
from shardwise.inputs import Listing
from shardwise.inputs.splits import check_new_splits, check_split_name
from shardwise.outputs.stored.manifest import SkippedDamage
from shardwise.records.decoder import DecodedRecords
from shardwise.rewriting import layouts
from shardwise.rewriting.block import Block
from shardwise.rewriting.damage import check_listing
from shardwise.rewriting.deduping import CopyFinder, identity_of_copies
from shardwise.rewriting.folder import RejectsFolder, RewriteFolder
from shardwise.rewriting.joining import CopyJoiner
from shardwise.rewriting.notes import listing_notes, unused_checks
from shardwise.rewriting.provenance import inputs_of
from shardwise.rewriting.splitting import Splitter
from shardwise.rewriting.stratifying import Stratifier
from shardwise.state.candidates import propose_pairs
from shardwise.state.dataset import DatasetProfile
from shardwise.state.identity import Identity
from shardwise.state.plan import ProfilePlan
from shardwise.state.profile import Profile
from shardwise.state.sampling import Sample

TABLES = ("parquet", "jsonl")


@dataclass(frozen=True)
class RewriteJob:
    """It goes into a pipeline's graph, so it holds no list of shards."""

    config: Config
    normalizes: bool
    folder: RewriteFolder
    splits: tuple[str, ...]  # Those that are meant to be written.
    inputs: tuple[tuple[str | None, str], ...]  # As they were given, each with its split if it was named.
    input_shards: int
    input_size: int
    notes: tuple[str, ...]
    missing: tuple[SkippedDamage, ...]  # Shards that the input lacks, and damaged manifests.
    output_profile: ProfilePlan | None  # If the output's schema, or TFDS's features, are to be inferred.
    rejects_folder: RejectsFolder | None  # If they are not to go into `folder`.
    splitter: Splitter | None  # For `--split`.
    written_identity: Identity | None = None  # For `--dedupe`.

    @staticmethod
    def prepare(listing: Listing, out: str | os.PathLike[str], config: Config, normalizes: bool) -> "RewriteJob":
        """Raises ShardwiseError if `out` holds an input or files that must stay, or if the input lacks a shard."""
        settings, is_dry_run = config.rewrite, normalizes and config.normalize.dry_run
        if settings.shuffle and settings.seed is None:
            settings = settings.model_copy(update={"seed": secrets.randbits(32)})
        splits = tuple(map(check_split_name, settings.split or listing.splits))
        check_new_splits(listing.split_hints, settings.split)
        layouts.check_splits(splits, settings)
        folder = RewriteFolder(storage.absolute(out), may_overwrite=settings.overwrite or is_dry_run)
        folder.check(listing, [storage.absolute(config.schema_file)] if config.schema_file else [])
        rejects_folder = None
        if settings.rejects:
            rejects_folder = RejectsFolder(storage.absolute(settings.rejects), may_overwrite=folder.may_overwrite)
            rejects_folder.check_apart(folder)
            rejects_folder.check(listing, ())
        missing = check_listing(listing, settings.skip_damaged)
        profile = None
        infers_schema = normalizes and not config.has_schema and not is_dry_run and settings.to is None
        if settings.to in TABLES:
            profile = ProfilePlan(config.limits)
        elif settings.layout == "tfds" or infers_schema:
            profile = ProfilePlan(config.limits, propose_pairs(Sample(listing.shards, config.limits), config).pairs)
        config = config.model_copy(update={"rewrite": settings, "beam_args": ()})  # Those may hold secrets.
        if listing.split_hints.setting is not None:  # A user's own pipeline gives it to `find_shards` alone.
            config = config.model_copy(update={"find_splits": listing.split_hints.setting})
        return RewriteJob(
            config,
            normalizes,
            folder,
            splits,
            inputs_of(listing),
            len(listing.shards),
            listing.size,
            (*listing_notes(listing), *(unused_checks(config) if normalizes else ())),
            missing,
            profile,
            rejects_folder,
            Splitter.of(listing, config) if settings.split else None,
            written_identity=identity_of_copies(listing, config) if settings.dedupe else None,
        )

    @property
    def is_dry_run(self) -> bool:
        return self.normalizes and self.config.normalize.dry_run

    @property
    def rejects_scratch(self) -> str:
        return (self.rejects_folder or self.folder).scratch

    @property
    def may_reject(self) -> bool:
        return self.normalizes or self.config.rewrite.split_key is not None

    @property
    def reads_shards_whole(self) -> bool:
        """Whether the shuffle's order needs each shard to have one reader.

        A shuffle numbers a block's records from the block's start. Once records can be left out of a block, their
        numbers depend on where chunks start, and only a read of the whole shard starts them in the same places always.
        """
        settings = self.config.rewrite
        return settings.shuffle and bool(self.may_reject or settings.split or settings.dedupe or settings.skip_damaged)

    @property
    def stratifier(self) -> Stratifier | None:
        settings = self.config.rewrite
        if not self.splitter or settings.stratify is None:
            return None
        counts_copies = not settings.dedupe or settings.split_key is not None
        return Stratifier(self.splitter, bucket_count(self.input_size), counts_copies)

    @property
    def copy_joiner(self) -> CopyJoiner | None:
        splitter = self.splitter
        if not splitter or splitter.key is not None or self.stratifier:
            return None
        may_differ = splitter.identity or self.config.duplicates.near
        return CopyJoiner(splitter, bucket_count(self.input_size)) if may_differ else None

    @property
    def copy_finder(self) -> CopyFinder:
        return CopyFinder(
            self.splits, bucket_count(self.input_size), self.config.limits, self.written_identity or Identity()
        )


def profile_block(block: Block, plan: ProfilePlan) -> DatasetProfile:
    """As much of a profile as a schema is inferred from."""
    records = DecodedRecords(block.records, plan.limits, origin=f"{block.split}/{block.run}")
    return DatasetProfile(
        splits={block.split: Profile.of_records(records, plan.pairs)},
        other_records=len(block) - len(records),
        max_names=plan.limits.feature_names,
    )
