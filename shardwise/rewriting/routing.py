"""Routes each record that was read exactly once, changed or not, to a split or to the rejects."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from shardwise.config.rewriting import NormalizeSettings
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId, first_names
from shardwise.records.decoder import DecodedRecords
from shardwise.records.unknown_fields import has_unknown_fields
from shardwise.rewriting import keys
from shardwise.rewriting.block import Block
from shardwise.rewriting.counts import MAX_NAMES, AppliedChange, RewriteCounts, damage_of
from shardwise.rewriting.damage import check_damage
from shardwise.rewriting.job import TABLES, RewriteJob
from shardwise.rewriting.normalizing.editing import DAMAGE_REASONS, normalize_batch
from shardwise.rewriting.normalizing.plan import NormalizePlan
from shardwise.rewriting.outcomes import RecordOutcomes
from shardwise.rewriting.redacting import redact
from shardwise.rewriting.rejects import Rejects
from shardwise.rewriting.splitting import Moves, Splitter
from shardwise.rewriting.stratifying import Stratifier
from shardwise.wording import storable

_UNKNOWN_FIELDS = AppliedChange(None, "had fields that tf.train does not define, which a table has no column for")


@dataclass(frozen=True)
class Routed:
    """Where one batch's records went."""

    blocks: list[Block]  # None is empty.
    rejects: Rejects | None
    counts: RewriteCounts


@dataclass(frozen=True)
class Surveyed:
    """What `--stratify` needs to know of one batch."""

    buckets: list[tuple[int, bytes]]
    names: tuple[FeatureId, ...]  # Some of its features if it has no class, to suggest in place of the one given.


def survey(batch: Batch, stratifier: Stratifier, plan: NormalizePlan | None) -> Surveyed:
    """Of the records that `route` will give a split."""
    outcomes, splitter = RecordOutcomes(len(batch.chunk.frames)), stratifier.splitter
    block = normalize_batch(batch, plan, outcomes) if plan else Block.of(batch.chunk, outcomes.is_kept)
    written = (batch, np.flatnonzero(outcomes.is_kept), block, plan or NormalizePlan())
    (units, has_key), (rows, classes) = splitter.units(*written), splitter.classes_of(*written)
    buckets = stratifier.scatter(units[has_key], (np.cumsum(has_key) - 1)[rows[has_key[rows]]], classes[has_key[rows]])
    return Surveyed(list(buckets), () if len(rows) else _names(batch))


def route(batch: Batch, job: RewriteJob, plan: NormalizePlan | None, moves: Moves | None = None) -> Routed:
    """Without a plan, payloads are never changed. Each step takes only the records that `outcomes` still keeps."""
    config = job.config
    settings, chunk, shard = config.rewrite, batch.chunk, batch.shard
    damage = check_damage(shard.path, batch.faults() if plan else chunk.faults, settings.skip_damaged)
    outcomes = RecordOutcomes(len(chunk.frames))
    block = normalize_batch(batch, plan, outcomes) if plan else Block.of(chunk, outcomes.is_kept)

    if settings.to in TABLES and len(block):
        is_cut = has_unknown_fields(DecodedRecords(block.records, config.limits))
        outcomes.note(np.flatnonzero(outcomes.is_kept)[is_cut], _UNKNOWN_FIELDS)

    keyed: dict[str, int] = {}
    if settings.dedupe and config.duplicates.keys:
        words, keyed = keys.dedupe_keys(batch, config.duplicates.keys, plan or NormalizePlan())
        block = replace(block, keys=words[outcomes.is_kept])
    if settings.dedupe and plan and plan.clusters:
        block = replace(block, leaders=plan.clusters.leaders(batch)[outcomes.is_kept])
    parts = _split(batch, block, outcomes, job.splitter, plan or NormalizePlan(), moves) if job.splitter else [block]
    blocks = list(filter(len, parts))

    lacks_key = not all(keyed.values()) or (settings.split_key is not None and not blocks)
    rejections = Counter(outcomes.reasons.values())
    redacted = (
        redact(batch, outcomes.reasons, config.normalize if plan else NormalizeSettings()) if rejections else None
    )
    counts = RewriteCounts(
        read=len(chunk.frames),
        passed=sum(map(len, blocks)),
        changes=outcomes.changes(),
        rejections=dict(rejections),
        undecodable=sum(rejections[reason] for reason in DAMAGE_REASONS),
        damage=damage_of(shard.path, damage),
        shards={(shard.split, chunk.compression): 1} if chunk.span_records and not chunk.span.start else {},
        keyless=sum(int((~each.keys.any(axis=1)).sum()) for each in blocks if each.keys is not None),
        keyed=keyed,
        names=_names(batch) if lacks_key else (),
        filtered=outcomes.filtered,
        redacted=redacted.having("dropped") if redacted else 0,
        emptied=redacted.having("emptied") if redacted else 0,
    )
    return Routed(blocks, Rejects.of(chunk, sorted(outcomes.reasons), redacted) if redacted else None, counts)


def no_split_key(key: str) -> str:
    """The reason for which a record without the key is rejected."""
    return f"has no value for the split key {storable(key)}"


def _names(batch: Batch) -> tuple[FeatureId, ...]:
    return tuple(first_names(itertools.starmap(FeatureId.from_wire, batch.table.keys()), MAX_NAMES))


def _split(
    batch: Batch, block: Block, outcomes: RecordOutcomes, splitter: Splitter, plan: NormalizePlan, moves: Moves | None
) -> Iterator[Block]:
    kept = np.flatnonzero(outcomes.is_kept)
    chosen, has_key = splitter.assign(batch, kept, block, plan, moves)
    if splitter.key is not None:
        outcomes.reject(kept[~has_key], no_split_key(splitter.key))
    for number, name in enumerate(splitter.shares):
        yield replace(block.take(has_key & (chosen == number)), split=name)
