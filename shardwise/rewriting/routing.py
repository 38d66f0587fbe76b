"""Decides the fate of each record that was read: changed or not, and into which split or to the rejects."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.chunks import Chunk
from shardwise.records.columns import FeatureId, first_names
from shardwise.records.fingerprints import fingerprints
from shardwise.rewriting import keys
from shardwise.rewriting.block import REASONS, REJECTS, Block
from shardwise.rewriting.counts import MAX_NAMES, RewriteCounts, damage_of
from shardwise.rewriting.damage import check_damage
from shardwise.rewriting.normalizing.editing import DAMAGE_REASONS, normalize_batch
from shardwise.rewriting.normalizing.plan import Plan
from shardwise.rewriting.outcomes import RecordOutcomes
from shardwise.scanner.rewriting import frame
from shardwise.wording import storable


def route(batch: Batch, config: Config, plan: Plan | None) -> tuple[list[Block], RewriteCounts]:
    """The batch's records as blocks, and the account of them. Without a plan, payloads are never changed."""
    settings, chunk, shard = config.rewrite, batch.chunk, batch.shard
    block, outcomes, faults = Block.of(chunk), RecordOutcomes(len(chunk.frames)), chunk.faults
    original = block
    if plan is not None:
        faults = batch.faults()
        data, sizes = normalize_batch(batch, plan, outcomes)
        block = replace(block, data=data, sizes=sizes)
    damage = check_damage(shard.path, faults, settings.skip_damaged)

    keyed: dict[str, int] = {}
    if settings.dedupe and config.duplicates.keys:
        words, keyed = keys.dedupe_keys(batch, config.duplicates.keys, plan or Plan())
        block = replace(block, keys=words[outcomes.is_kept])
    blocks = list(_split(batch, block, outcomes, config, plan or Plan())) if settings.split else [block]
    lacks_key = not all(keyed.values()) or (settings.split_key is not None and not any(blocks))
    rejections = Counter(outcomes.reasons.values())
    if rejections:
        blocks += _rejects(chunk, original, outcomes)
    ledger = RewriteCounts(
        read=len(chunk.frames),
        passed=sum(len(each) for each in blocks if each.split not in (REJECTS, REASONS)),
        changes=outcomes.changes(),
        rejections=dict(rejections),
        excused=sum(rejections[reason] for reason in DAMAGE_REASONS),
        damage=damage_of(shard.path, damage),
        shards={(shard.split, chunk.compression): 1} if chunk.span_records and not chunk.span.start else {},
        keyed=keyed,
        names=_names(batch) if lacks_key else (),
    )
    return list(filter(len, blocks)), ledger


def no_split_key(key: str) -> str:
    """The reason for which a record without the key is rejected."""
    return f"has no value for the split key {storable(key)}"


def _names(batch: Batch) -> tuple[FeatureId, ...]:
    return tuple(first_names(itertools.starmap(FeatureId.from_wire, batch.table.keys()), MAX_NAMES))


def _split(batch: Batch, block: Block, outcomes: RecordOutcomes, config: Config, plan: Plan) -> Iterator[Block]:
    """A record's split depends on nothing but the record and the shares, so it is the same in every run."""
    shares, key = config.rewrite.split, config.rewrite.split_key
    if key is None:
        words, has_key = fingerprints(block.as_chunk().records, (), config.limits.nesting)
    else:
        words = keys.split_keys(batch, block, outcomes, key, plan)
        has_key = np.any(words, axis=1)
        outcomes.reject(np.flatnonzero(outcomes.is_kept)[~has_key], no_split_key(key))
    names = sorted(shares)
    points = (words[:, 0] >> np.uint64(11)) / 2**53
    chosen: NDArray[np.intp] = np.searchsorted(np.cumsum([shares[name] for name in names[:-1]]), points, side="right")
    for number, name in enumerate(names):
        yield replace(block.take(has_key & (chosen == number)), split=name)


def _rejects(chunk: Chunk, original: Block, outcomes: RecordOutcomes) -> list[Block]:
    rows = np.array(sorted(outcomes.reasons))
    notes = []
    for row, (index, offset, _) in zip(rows.tolist(), chunk.frames[rows].tolist(), strict=True):
        note = {"shard": storable(chunk.shard.path), "record": index, "offset": offset, "reason": outcomes.reasons[row]}
        notes.append(frame(json.dumps(note).encode() + b"\n"))
    reasons = replace(original, split=REASONS, data=b"".join(notes), sizes=np.array(list(map(len, notes)), np.int64))
    return [replace(original.take(rows), split=REJECTS), reasons]
