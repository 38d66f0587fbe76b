"""The end of a rewrite: reconcile the counts, describe the output, and commit it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from urllib.parse import quote

from shardwise.errors import ShardwiseError
from shardwise.outputs.specs import tfds
from shardwise.outputs.stored.finding import Example
from shardwise.outputs.stored.manifest import ChangeCount, JsonColumn, Manifest, OutputShard, SkippedDamage
from shardwise.personal import redacted
from shardwise.records.arrow_columns import TableColumn
from shardwise.records.refusals import Refusals
from shardwise.rewriting import keys, layouts
from shardwise.rewriting.counts import RewriteCounts
from shardwise.rewriting.job import TABLES, RewriteJob
from shardwise.rewriting.normalizing.plan import NormalizePlan
from shardwise.rewriting.notes import result_notes
from shardwise.rewriting.provenance import provenance
from shardwise.rewriting.rejects import WrittenRejects
from shardwise.rewriting.routing import no_split_key
from shardwise.rewriting.sinks import WrittenShard
from shardwise.rewriting.tables import check_columns, column_notes, table_columns
from shardwise.state.dataset import DatasetProfile
from shardwise.state.inventory import ShardEntry
from shardwise.state.profile import Profile
from shardwise.summary.schemas.inference import infer_schema
from shardwise.summary.schemas.proto import to_proto, to_text
from shardwise.summary.schemas.withholding import without_personal_data
from shardwise.wording import listed, share, storable


@dataclass(frozen=True)
class CheckedRewrite:
    """All that is known of a rewrite that may go ahead, before its shards are written."""

    job: RewriteJob
    counts: RewriteCounts
    plan: NormalizePlan | None
    output: DatasetProfile  # Empty, unless the job has an `output_profile`.

    @property
    def columns(self) -> tuple[TableColumn, ...]:
        return table_columns(self.output.whole) if self.job.config.rewrite.to in TABLES else ()


def check_rewrite(
    counts: RewriteCounts, job: RewriteJob, plan: NormalizePlan | None, output: DatasetProfile | None
) -> CheckedRewrite:
    """Raises ShardwiseError if the output should not be written."""
    settings, output = job.config.rewrite, output or DatasetProfile()
    if counts.read != counts.passed + counts.rejected + counts.duplicates + counts.filtered:
        raise RuntimeError(f"Read {counts.read} records, but passed {counts.passed} and rejected {counts.rejected}")
    if counts.read and (absent := sorted(key for key, count in counts.keyed.items() if not count)):
        raise ShardwiseError(
            f"--dedupe compares records by {listed(absent[:1])}, under duplicates.keys, but no input record has a"
            f" value for it. Nothing was written.{keys.hint(absent[0], counts.names)}"
        )
    key, split_hint = settings.split_key, ""
    if key is not None and not counts.passed and no_split_key(key) in counts.rejections:
        split_hint = f"\nNo record has a value for --split-key {listed([key])}.{keys.hint(key, counts.names)}"
    if counts.rejected - counts.undecodable > settings.max_reject_share * (counts.read - counts.filtered):
        reasons = sorted(counts.rejections.items(), key=lambda item: (-item[1], item[0]))[:5]
        raise ShardwiseError(
            f"Rejected {share(counts.rejected, counts.read - counts.filtered)}, which is above rewrite.max_reject_share"
            f" ({settings.max_reject_share:g}). Nothing was written."
            + "".join(f"\n  {count:,}: {reason}" for reason, count in reasons)
            + split_hint
        )
    if not counts.passed:
        filter_hint = f" --where or --sample left out {share(counts.filtered, counts.read)}." * bool(counts.filtered)
        raise ShardwiseError(f"There is no record to write.{filter_hint}{split_hint}")
    if settings.layout == "tfds":
        obstacles = list(tfds.schema_obstacles(infer_schema(output.whole)))
        if output.other_records or output.whole.record_type in ("other", "example_list"):
            obstacles.append("it reads only Examples.")
        if obstacles:
            raise ShardwiseError(f"TFDS could not load the output: {obstacles[0]}")
        if settings.to == "array-record":
            _check_data_source(output.whole)
    if settings.to in TABLES:
        check_columns(output.whole, job.config.normalize)
    return CheckedRewrite(job, counts, plan, output)


def _check_data_source(profile: Profile) -> None:
    refusals = Refusals()
    for feature, inferred in infer_schema(profile).features.items():
        if tfds.needs_filling(inferred):
            absent = share(inferred.records - inferred.counts.present, inferred.records)
            cast = {"cast": inferred.kind} if inferred.is_guess else {}
            refusals.add(feature, f"has no value in {absent}.", {**cast, "fill": []})
    refusals.check("TFDS would fail on ArrayRecord files with these gaps", "To write an empty list there")


def commit(rewrite: CheckedRewrite, shards: Sequence[WrittenShard], rejects: Sequence[WrittenRejects]) -> Manifest:
    """Put the drafts in place, with their schema and manifest. It is safe to run twice."""
    counts = rewrite.counts
    records, reasons = [each.records for each in rejects], [each.reasons for each in rejects]
    kept = [shard.file for shard in shards]
    written = [sum(file.records for file in files) for files in (kept, records, reasons)]
    if written != [counts.passed, counts.rejected, counts.rejected]:
        raise RuntimeError(f"Passed {counts.passed} and rejected {counts.rejected}, but wrote {written}")
    manifest = describe(rewrite, sorted(shards))
    texts = _texts(rewrite, manifest)
    folder, apart = rewrite.job.folder, rewrite.job.rejects_folder
    inside = [shard.index_file for shard in shards if shard.index_file] + ([] if apart else records + reasons)
    manifest = manifest.model_copy(update={"other_files": [*sorted(file.path for file in inside), *texts]})
    # The rejects go just before the manifest, so that no finished output lacks them.
    commit_rejects = partial(apart.commit, records + reasons, manifest, folder) if apart else None
    folder.commit(kept + inside, texts, manifest, commit_rejects)
    return manifest


def describe(rewrite: CheckedRewrite, shards: Sequence[WrittenShard] = ()) -> Manifest:
    """The manifest, without `other_files`. Without shards, it is what a dry run reports."""
    job, counts, settings = rewrite.job, rewrite.counts, rewrite.job.config.rewrite
    changes = [
        ChangeCount(
            feature=storable(redacted(feature.name)) if feature else None,
            is_list=bool(feature and feature.is_list),
            action=action,
            records=records,
        )
        for (feature, action), records in counts.changes.items()
    ]
    damage = [
        SkippedDamage(
            shard=storable(path),
            fault=fault.lower(),
            count=found.tally.total,
            skipped_bytes=found.skipped,
            examples=[Example(shard=storable(path), record=at.record, offset=at.offset) for at in found.tally.first],
        )
        for (path, fault), found in counts.damage.items()
    ]
    empty_splits = sorted(set(job.splits) - {shard.split for shard in shards}) if shards else []
    about_columns = column_notes(rewrite.output.whole, settings.to) if settings.to and settings.to in TABLES else ()
    recorded = provenance(job.inputs, job.config, rewrite.plan.dropped if rewrite.plan else ())
    return Manifest(
        shardwise_version=version("shardwise"),
        command="convert" if settings.to else "normalize" if job.normalizes else "reshard",
        format=settings.to or "tfrecord",
        layout=settings.layout,
        seed=settings.seed,
        inputs=recorded.inputs,
        input_shards=job.input_shards,
        input_bytes=job.input_size,
        config=recorded.config,
        config_withheld=recorded.withheld,
        records_read=counts.read,
        records_written=counts.passed,
        records_rejected=counts.rejected,
        records_duplicate=counts.duplicates,
        records_filtered=counts.filtered,
        shards=[
            OutputShard(
                path=file.path,
                split=layouts.split_name(split, settings),
                compression=compression,
                records=file.records,
                bytes=file.size,
                crc32c=file.crc32c,
            )
            for file, split, compression, _ in shards
        ],
        columns=list(map(_json_column, rewrite.columns)) if settings.to == "jsonl" else [],
        other_files=[],
        changes=sorted(changes, key=lambda change: (change.is_list, change.feature or "", change.action)),
        rejections=dict(sorted(counts.rejections.items())),
        damage=[*damage, *job.missing],
        notes=[
            *job.notes,
            *result_notes(settings, counts, rewrite.plan or NormalizePlan(), empty_splits),
            *about_columns,
        ],
    )


def _texts(rewrite: CheckedRewrite, manifest: Manifest) -> dict[str, str]:
    texts, plan, schema = {}, rewrite.plan, infer_schema(rewrite.output.whole)
    plan = None if manifest.command == "convert" else plan
    if plan and plan.schema:
        texts["schema/schema.pbtxt"] = to_text(without_personal_data(plan.schema), {})
    elif plan:
        proto = to_proto(schema, rewrite.output, {}, rewrite.job.config.as_ragged)
        texts["schema/schema.pbtxt"] = to_text(proto, schema.left_out)
    if manifest.layout == "tfds":
        inventory = [
            ShardEntry(each.path, each.split, "none", each.bytes, each.records, True) for each in manifest.shards
        ]
        texts |= tfds.metadata_files(schema, inventory)
    return texts


def _json_column(column: TableColumn) -> JsonColumn:
    return JsonColumn(
        name=column.name,
        feature=quote(column.feature.wire_name),
        kind=column.kind,
        is_base64=column.kind == "bytes" and not column.is_text,
        nulls_have_keys=column.nulls_have_keys,
        is_of_items=column.is_of_items,
    )
