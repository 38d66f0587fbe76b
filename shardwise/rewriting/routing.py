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
from shardwise.rewriting.damage import check_damage
from shardwise.rewriting.fates import Fates
from shardwise.rewriting.ledger import MAX_NAMES, Ledger, damage_of
from shardwise.rewriting.normalizing.editing import DAMAGE_REASONS, normalize_batch
from shardwise.rewriting.normalizing.plan import Plan
from shardwise.scanner.rewriting import frame
from shardwise.wording import storable


def route(batch: Batch, config: Config, plan: Plan | None) -> tuple[list[Block], Ledger]:
    """The batch's records as blocks, and the account of them. Without a plan, payloads are never changed."""
    settings, chunk, shard = config.rewrite, batch.chunk, batch.shard
    block, fates, faults = Block.of(chunk), Fates(len(chunk.frames)), chunk.faults
    original = block
    if plan is not None:
        faults = batch.faults()
        data, sizes = normalize_batch(batch, plan, fates)
        block = replace(block, data=data, sizes=sizes)
    damage = check_damage(shard.path, faults, settings.skip_damaged)

    keyed: dict[str, int] = {}
    if settings.dedupe and config.duplicates.keys:
        words, keyed = keys.dedupe_keys(batch, config.duplicates.keys, plan or Plan())
        block = replace(block, keys=words[fates.is_kept])
    blocks = list(_split(batch, block, fates, config, plan or Plan())) if settings.split else [block]
    lacks_key = not all(keyed.values()) or (settings.split_key is not None and not any(blocks))
    rejections = Counter(fates.reasons.values())
    if rejections:
        blocks += _rejects(chunk, original, fates)
    ledger = Ledger(
        read=len(chunk.frames),
        passed=sum(len(each) for each in blocks if each.split not in (REJECTS, REASONS)),
        changes=fates.changes(),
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


def _split(batch: Batch, block: Block, fates: Fates, config: Config, plan: Plan) -> Iterator[Block]:
    """A record's split depends on nothing but the record and the shares, so it is the same in every run."""
    shares, key = config.rewrite.split, config.rewrite.split_key
    if key is None:
        words, has_key = fingerprints(block.as_chunk().records, (), config.limits.nesting)
    else:
        words = keys.split_keys(batch, block, fates, key, plan)
        has_key = np.any(words, axis=1)
        fates.reject(np.flatnonzero(fates.is_kept)[~has_key], no_split_key(key))
    names = sorted(shares)
    points = (words[:, 0] >> np.uint64(11)) / 2**53
    chosen: NDArray[np.intp] = np.searchsorted(np.cumsum([shares[name] for name in names[:-1]]), points, side="right")
    for number, name in enumerate(names):
        yield replace(block.take(has_key & (chosen == number)), split=name)


def _rejects(chunk: Chunk, original: Block, fates: Fates) -> list[Block]:
    rows = np.array(sorted(fates.reasons))
    notes = []
    for row, (index, offset, _) in zip(rows.tolist(), chunk.frames[rows].tolist(), strict=True):
        note = {"shard": storable(chunk.shard.path), "record": index, "offset": offset, "reason": fates.reasons[row]}
        notes.append(frame(json.dumps(note).encode() + b"\n"))
    reasons = replace(original, split=REASONS, data=b"".join(notes), sizes=np.array(list(map(len, notes)), np.int64))
    return [replace(original.take(rows), split=REJECTS), reasons]
