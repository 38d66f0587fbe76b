"""The sink for rejected records: files of records, each beside a file of their reasons."""

import itertools
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from shardwise import personal
from shardwise.records.chunks import Chunk
from shardwise.rewriting import layouts
from shardwise.rewriting.block import Block
from shardwise.rewriting.drafts import Draft, WrittenFile, write_draft
from shardwise.rewriting.redacting import Redacted
from shardwise.rewriting.sharding import Boundaries, PlacedBlock
from shardwise.rewriting.sinks import TFRecordSink
from shardwise.rewriting.staging import StagedBlock, StagedTotals, stage_block
from shardwise.storage.spill import SpilledRange, SpillFile, read_extents
from shardwise.wording import storable

RECORDS_A_FILE = 100_000


@dataclass(frozen=True)
class Rejects:
    """One chunk's rejected records, as they were read but for the features that are dropped."""

    block: Block
    reasons: list[bytes]  # A line of JSON for each.

    @staticmethod
    def of(chunk: Chunk, rows: list[int], redacted: Redacted) -> "Rejects":
        """`rows` are the records' places in the chunk, in order."""
        shard = storable(personal.redacted(chunk.shard.path))
        lines = [
            json.dumps({"shard": shard, "record": index, "offset": offset, **line}).encode() + b"\n"
            for line, (index, offset, _) in zip(redacted.lines, chunk.frames[rows].tolist(), strict=True)
        ]
        return Rejects(redacted.block, lines)


class StagedRejects(NamedTuple):
    block: StagedBlock
    reasons: SpilledRange


class PlacedRejects(NamedTuple):
    placed: PlacedBlock
    reasons: SpilledRange


class WrittenRejects(NamedTuple):
    records: WrittenFile
    reasons: WrittenFile


def stage_rejects(rejects: Rejects, file: SpillFile) -> Iterator[tuple[int, StagedRejects]]:
    """By the number of their input shard. The rejects of all splits go into one set of files."""
    lines = iter(rejects.reasons)
    for (_, run), block in stage_block(rejects.block, file):
        yield run, StagedRejects(block, file.append(b"".join(itertools.islice(lines, block.records))))


def total_rejects(run: tuple[int, Iterable[StagedRejects]]) -> tuple[int, StagedTotals]:
    return run[0], StagedTotals.of(each.block for each in run[1])


def reject_boundaries(runs: Iterable[tuple[int, StagedTotals]]) -> Boundaries:
    totals = dict(runs)
    return Boundaries.of(totals, math.ceil(StagedTotals.merge(totals.values()).records / RECORDS_A_FILE))


def assign_rejects(
    run: tuple[int, Iterable[StagedRejects]], boundaries: Boundaries
) -> Iterator[tuple[int, PlacedRejects]]:
    reasons = {each.block: each.reasons for each in run[1]}
    return ((file, PlacedRejects(placed, reasons[placed.block])) for file, placed in boundaries.assign(run[0], reasons))


def write_reject_files(
    file: tuple[int, Iterable[PlacedRejects]], boundaries: Boundaries, scratch: str
) -> WrittenRejects:
    number, in_order = file[0], sorted(file[1])

    def write_reasons(draft: Draft) -> int:
        count = 0
        for (placed, _), text in zip(in_order, read_extents(each.reasons for each in in_order), strict=True):
            lines = text.splitlines(keepends=True)[slice(*boundaries.range_in(number, placed))]
            draft.write(b"".join(lines))
            count += len(lines)
        return count

    records = boundaries.read(number, [each.placed for each in in_order])
    records_path, reasons_path = layouts.reject_paths(number, boundaries.files)
    return WrittenRejects(
        write_draft(records_path, scratch, partial(TFRecordSink().write, records)),
        write_draft(reasons_path, scratch, write_reasons),
    )
