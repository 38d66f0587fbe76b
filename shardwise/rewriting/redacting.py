"""Takes the features that a rule or `--keep` drops out of rejected records too."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from shardwise.config.rewriting import NormalizeSettings
from shardwise.records.batch import Batch
from shardwise.records.decoder import DecodedRecords
from shardwise.rewriting.block import Block
from shardwise.rewriting.normalizing.editing import DAMAGE_REASONS
from shardwise.rewriting.normalizing.matching import drops_any, to_drop
from shardwise.scanner.rewriting import Splicer, frame
from shardwise.wording import storable

_EMPTY = frame(b"")


class Redacted(NamedTuple):
    block: Block
    lines: list[dict[str, Any]]  # For each record: why it was rejected, and what was taken out of it.

    def having(self, key: str) -> int:
        return sum(key in line for line in self.lines)


def redact(batch: Batch, reasons: Mapping[int, str], settings: NormalizeSettings) -> Redacted:
    """The rejected records, by their places in the chunk, in order. One with nothing to drop keeps its bytes.

    The plan is no guide, since it may know only the features of the records that stay. A payload that cannot be
    decoded could hold anything, so it is emptied.
    """
    rows = np.array(sorted(reasons))
    block = Block.of(batch.chunk, rows)
    lines: list[dict[str, Any]] = [{"reason": reasons[row]} for row in rows.tolist()]
    if not drops_any(settings):
        return Redacted(block, lines)
    records = DecodedRecords(block.records, batch.limits)
    edited, dropped = _without_dropped(records, settings)
    framed = []
    for place, line in enumerate(lines):
        if not edited.get(place) or line["reason"] in DAMAGE_REASONS:
            line["emptied"] = True
        elif place in dropped:
            line["dropped"] = dropped[place]
        framed.append(_EMPTY if "emptied" in line else edited[place])
    sizes = np.array(list(map(len, framed)), np.int64)
    return Redacted(Block(block.split, block.run, block.place, b"".join(framed), sizes), lines)


def _without_dropped(
    records: DecodedRecords, settings: NormalizeSettings
) -> tuple[dict[int, bytes], dict[int, list[str]]]:
    """By place: each record whose features are all known, framed anew, and the names that were taken out of it."""
    places, splicer = np.flatnonzero(records.is_decoded), Splicer(len(records), drops_unknown=True)
    dropped: dict[int, list[str]] = defaultdict(list)
    columns = {column.feature: column for column in records.columns()}
    for feature in to_drop(settings, columns.keys()):
        splicer.remove(feature.wire_name, feature.is_list, columns[feature].rows.astype(np.int64))
        for place in places[columns[feature].rows].tolist():
            dropped[place].append(storable(feature.name))
    over_limit = records.first_row_over_limit
    is_known = np.arange(len(records)) < (len(records) if over_limit is None else over_limit)
    window, offset, _ = records.records
    frames = records.frames.view(np.uint8)
    data, packed = splicer.splice(window, offset, frames, is_known.view(np.uint8), records.limits.nesting)
    ends = np.cumsum(np.frombuffer(packed, np.int64)).tolist()
    bounds = zip(places.tolist(), [0, *ends], ends, strict=False)
    return {place: data[start:end] for place, start, end in bounds}, dropped
