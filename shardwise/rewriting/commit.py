"""The end of a rewrite: reconcile the counts, describe the output, and commit it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.inputs.splits import DEFAULT_SPLIT, pooling_warning
from shardwise.profiles.dataset import DatasetProfile
from shardwise.profiles.inventory import Entry
from shardwise.records.columns import FeatureId
from shardwise.rewriting import keys, layouts
from shardwise.rewriting.block import REASONS, REJECTS
from shardwise.rewriting.counts import Change, RewriteCounts
from shardwise.rewriting.folder import RewriteFolder
from shardwise.rewriting.normalizing.plan import Plan
from shardwise.rewriting.routing import no_split_key
from shardwise.rewriting.sharding import Written
from shardwise.schemas.inference import infer_schema
from shardwise.schemas.proto import to_proto, to_text
from shardwise.specs import tfds
from shardwise.stored.finding import Example
from shardwise.stored.manifest import ChangeCount, Manifest, OutputShard, SkippedDamage
from shardwise.wording import counted, listed, printable, share, storable


def listing_notes(listing: Listing) -> tuple[str, ...]:
    """Shards that are not there stop nothing, but the output would hide that they never were."""
    missing = [path.removeprefix(listing.root) for hole in listing.holes for path in hole.paths]
    total = sum(hole.missing for hole in listing.holes)
    notes = [f"The input lacks {counted(total, 'numbered shard')}: {listed(missing, total)}."] if total else []
    notes += [f"{sentence.format(listed(paths))}." for sentence, paths in listing.mismatches.described()]
    hints = listing.split_hints
    if hints.pooled:
        notes.append(pooling_warning(hints.pooled))
    elif hints.were_taken and (unnamed := sum(shard.split == DEFAULT_SPLIT for shard in listing.shards)):
        notes.append(f"--find-splits found no split in the names of {counted(unnamed, 'file')}.")
    return tuple(notes)


@dataclass(frozen=True)
class Outcome:
    """All that is known of a rewrite before its shards are written. `output` is profiled only if something needs it."""

    config: Config
    ledger: RewriteCounts
    plan: Plan | None
    output: DatasetProfile
    splits: tuple[str, ...]  # Those that were meant to be written.
    notes: tuple[str, ...]
    missing: tuple[SkippedDamage, ...]  # What the input's manifests showed before anything was read.

    def check(self) -> None:
        """Raises ShardwiseError if the output should not be written."""
        ledger, settings = self.ledger, self.config.rewrite
        if ledger.read != ledger.passed + ledger.rejected + ledger.duplicates:
            raise RuntimeError(f"Read {ledger.read} records, but passed {ledger.passed} and rejected {ledger.rejected}")
        if ledger.read and (absent := sorted(key for key, count in ledger.keyed.items() if not count)):
            raise ShardwiseError(
                f"--dedupe compares records by {listed(absent[:1])}, under duplicates.keys, but no input record has a"
                f" value for it. Nothing was written.{keys.hint(absent[0], ledger.names)}"
            )
        key, split_hint = settings.split_key, ""
        if key is not None and not ledger.passed and no_split_key(key) in ledger.rejections:
            split_hint = f"\nNo record has a value for --split-key {listed([key])}.{keys.hint(key, ledger.names)}"
        if ledger.rejected - ledger.excused > settings.max_reject_share * ledger.read:
            reasons = sorted(ledger.rejections.items(), key=lambda item: (-item[1], item[0]))[:5]
            raise ShardwiseError(
                f"Rejected {share(ledger.rejected, ledger.read)}, which is above rewrite.max_reject_share"
                f" ({settings.max_reject_share:g}). Nothing was written."
                + "".join(f"\n  {count:,}: {reason}" for reason, count in reasons)
                + split_hint
            )
        if not ledger.passed:
            raise ShardwiseError(f"There is no record to write.{split_hint}")
        if settings.layout == "tfds":
            obstacles = list(tfds.schema_obstacles(infer_schema(self.output.whole)))
            if self.output.other_records or self.output.whole.record_type == "other":
                obstacles.append("it reads only Examples.")
            if obstacles:
                raise ShardwiseError(f"TFDS could not load the output: {obstacles[0]}")

    def commit(self, folder: RewriteFolder, written: Sequence[Written]) -> Manifest:
        counts = [sum(shard.records for shard in written if shard.split == split) for split in (REJECTS, REASONS)]
        total = sum(shard.records for shard in written) - sum(counts)
        if [total, *counts] != [self.ledger.passed, self.ledger.rejected, self.ledger.rejected]:
            raise RuntimeError(
                f"Passed {self.ledger.passed} and rejected {self.ledger.rejected}; wrote {total} and {counts}"
            )
        manifest = self.manifest(sorted(written))
        texts = self._texts(manifest)
        manifest = manifest.model_copy(update={"other_files": [*manifest.other_files, *texts]})
        folder.commit(written, texts, manifest)
        return manifest

    def manifest(self, written: Sequence[Written] = ()) -> Manifest:
        ledger, settings = self.ledger, self.config.rewrite
        changes = [
            ChangeCount(
                feature=storable(feature.name) if feature else None,
                is_list=bool(feature and feature.is_list),
                action=action,
                records=records,
            )
            for (feature, action), records in ledger.changes.items()
        ]
        return Manifest(
            shardwise_version=version("shardwise"),
            command="normalize" if self.plan else "reshard",
            layout=settings.layout,
            seed=settings.seed,
            records_read=ledger.read,
            records_written=ledger.passed,
            records_rejected=ledger.rejected,
            records_duplicate=ledger.duplicates,
            shards=[self._describe(shard) for shard in written if shard.split not in (REJECTS, REASONS)],
            other_files=[shard.path for shard in written if shard.split in (REJECTS, REASONS)],
            changes=sorted(changes, key=lambda change: (change.is_list, change.feature or "", change.action)),
            rejections=dict(sorted(ledger.rejections.items())),
            damage=[
                SkippedDamage(
                    shard=storable(path),
                    fault=fault.lower(),
                    count=found.tally.total,
                    skipped_bytes=found.skipped,
                    examples=[
                        Example(shard=storable(path), record=at.record, offset=at.offset) for at in found.tally.first
                    ],
                )
                for (path, fault), found in ledger.damage.items()
            ]
            + list(self.missing),
            notes=[
                *self.notes,
                *(self.plan.notes if self.plan else ()),
                *self._idle_requests(written),
                *self._side_effects(),
            ],
        )

    def _idle_requests(self, written: Sequence[Written]) -> Iterator[str]:
        if written and (empty := sorted(set(self.splits) - {shard.split for shard in written})):
            yield f"No record went to {listed(empty)}, so the output lacks {'it' if len(empty) == 1 else 'them'}."
        if self.ledger.keyless:
            ledger = self.ledger
            lacking = [key for key, count in sorted(ledger.keyed.items()) if count < ledger.read or self._fills(key)]
            names = " or ".join(map(printable, lacking))
            yield f"--dedupe could not compare {share(ledger.keyless, ledger.read)}, for lack of {names}."
        if self.config.rewrite.dataset_name and self.config.rewrite.layout != "tfds":
            yield "rewrite.dataset_name was not used, since only the tfds layout has a name."

    def _fills(self, key: str) -> bool:
        feature = self.plan and self.plan.of(FeatureId(key))
        return bool(feature and feature.fill)

    def _side_effects(self) -> Iterator[str]:
        """What rules did to keys and rejects that a user would not expect."""
        ledger, plan, split_key = self.ledger, self.plan or Plan(), self.config.rewrite.split_key
        feature = None if split_key is None else plan.of(FeatureId(split_key))
        if feature and (filled := ledger.changes.get(Change(feature.feature, "filled"))):
            yield f"The split key {feature.feature} was filled in {counted(filled, 'record')}, which all share a split."
        for feature in filter(None, (plan.of(FeatureId(key)) for key in sorted(ledger.keyed))):
            actions = [action for name, action in ledger.changes if name == feature.feature]
            if any(action.startswith(("padded", "truncated", "rounded")) for action in actions):
                yield (
                    f"--dedupe compared {feature.feature} before its rule changed it. Distinct records may now share"
                    " a value, so do not dedupe the output by it."
                )
        if ledger.keyed and len(self.config.rewrite.split) > 1 and split_key not in ledger.keyed:
            yield (
                "--dedupe compares records within a split, so records with equal keys may be left in different splits."
                " Give one of duplicates.keys as --split-key to keep them together."
            )
        if ledger.rejected and plan.dropped:
            dropped = listed(list(map(str, plan.dropped)))
            yield f"rejects/ holds records as they were read, so what the rules drop is still in them: {dropped}."

    def _describe(self, shard: Written) -> OutputShard:
        settings = self.config.rewrite
        return OutputShard(
            path=shard.path,
            split=layouts.split_name(shard.split, settings),
            compression=layouts.compression_for(shard.split, settings, self.ledger.commonest_compression),
            records=shard.records,
            bytes=shard.size,
            crc32c=shard.crc32c,
        )

    def _texts(self, manifest: Manifest) -> dict[str, str]:
        texts, schema = {}, infer_schema(self.output.whole)
        if self.plan and self.plan.schema:
            texts["schema/schema.pbtxt"] = to_text(self.plan.schema, {})
        elif self.plan:
            texts["schema/schema.pbtxt"] = to_text(
                to_proto(schema, self.output, {}, self.config.as_ragged), schema.left_out
            )
        if manifest.layout == "tfds":
            inventory = [
                Entry(each.path, each.split, "none", each.bytes, each.records, True) for each in manifest.shards
            ]
            texts |= tfds.metadata_files(schema, inventory)
        return texts
