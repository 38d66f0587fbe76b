"""Chooses the records that stand for an image feature: from each split by turns, and each of another class."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shardwise.checks.context import Context
from shardwise.checks.values.class_table import class_tables
from shardwise.outputs.report.html.pictures.boxes import text_of
from shardwise.outputs.report.html.pictures.reading import MAX_START, Record, RecordReader
from shardwise.outputs.report.html.text import shown
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.inventory import ShardEntry
from shardwise.wording import listed

MAX_SHARDS = 6  # For one feature.
MAX_SPLITS = 3

_MAX_RECORDS = 24  # Of one shard that are kept as candidates, besides those of a new class.


class Sample(NamedTuple):
    record: Record
    about: str  # Its split, if there are several, and its classes.


class Sampler:
    def __init__(self, context: Context, inventory: Sequence[ShardEntry], reader: RecordReader) -> None:
        self._profiles, self._inventory, self._reader = context.dataset.splits, inventory, reader
        self._table = next(class_tables(context), None)
        counted = self._table.features[:1] if self._table else ()
        self._label = next((each for each in context.plan.values.classes if each.feature in counted), None)

    def samples(self, feature: FeatureId, wanted: int) -> Iterator[Sample]:
        """Those of a new class come first. There are more than `wanted`, in case some are damaged."""
        seen: set[int] = set()
        classes = min(wanted, len(self._table.classes)) if self._table else 0
        shards = self._shards(feature)
        each_has = -(-wanted // max(len(shards), 1))
        spares = []
        for entry in shards:
            novel, others = self._of_shard(entry.path, feature, seen, each_has, classes)
            yield from (self._sample(record, entry) for record in novel)
            spares.append((len(novel), entry, others))
        turns = [(taken + at, entry, each) for taken, entry, others in spares for at, each in enumerate(others)]
        yield from (self._sample(record, entry) for _, entry, record in sorted(turns, key=lambda turn: turn[0]))

    def _shards(self, feature: FeatureId) -> list[ShardEntry]:
        """A split's first shard with such an image, and others evenly spread, since data may be sorted by class."""
        by_split: dict[str, list[ShardEntry]] = defaultdict(list)
        for entry in self._inventory:
            by_split[entry.split] += [entry] * bool(entry.examples)
        chosen = []
        for split in sorted(by_split, key=lambda split: (-self._profiles[split].records.total, split)):
            contents = self._profiles[split].feature(feature).contents
            firsts = (
                at for form, found in contents.items() if form.format in IMAGE_FORMATS for at in found.tally.first
            )
            holding = {at.shard for at in firsts if at.offset < MAX_START}
            if known := [entry for entry in by_split[split] if entry.path in holding]:
                chosen.append((known[0], by_split[split]))
        room = MAX_SHARDS // max(len(chosen[:MAX_SPLITS]), 1)
        spread = [
            dict.fromkeys([first, *(entries[place * len(entries) // room] for place in range(1, room))])
            for first, entries in chosen[:MAX_SPLITS]
        ]
        return [entry for turn in itertools.zip_longest(*spread) for entry in turn if entry]

    def _of_shard(
        self, path: str, feature: FeatureId, seen: set[int], most: int, classes: int
    ) -> tuple[list[Record], list[Record]]:
        """The first records of classes not yet `seen`, and the first others. It reads on only while classes lack."""
        novel: list[Record] = []
        others: list[Record] = []
        for batch in self._reader.start(path):
            rows = column.rows.tolist() if (column := batch.column(feature)) else []
            for row, key in self._first_of_each_class(batch):
                if len(novel) < most and key not in seen and row in rows:
                    seen.add(key)
                    rows.remove(row)
                    novel.append(Record(batch, row))
            others += [Record(batch, row) for row in rows[: _MAX_RECORDS - len(others)]]
            if len(novel) + len(others) >= 2 * most and (len(novel) == most or len(seen) >= classes):
                break
        return novel, others

    def _first_of_each_class(self, batch: Batch) -> list[tuple[int, int]]:
        """Rows, each with a hash of the first of its classes."""
        if not self._label:
            return []
        rows, hashes = self._label.hashed(batch)
        rows, starts = np.unique(rows, return_index=True)
        hashes, firsts = np.unique(hashes[starts], return_index=True)
        return sorted(zip(rows[firsts].tolist(), hashes.tolist(), strict=True))

    def _sample(self, record: Record, entry: ShardEntry) -> Sample:
        split = shown(entry.split, 40) if len(self._profiles) > 1 else ""
        return Sample(record, " · ".join(filter(None, [split, self._classes(record)])))

    def _classes(self, record: Record) -> str:
        if not self._table or not self._label:
            return ""
        feature, names = self._label.feature, self._table.names
        numbers = [
            value for step in [*record.numbers(feature, "int64"), *record.numbers(feature, "float")] for value in step
        ]
        ids = np.flatnonzero(numbers).tolist() if self._label.is_hot else map(int, filter(math.isfinite, numbers))
        said = [shown(names[each], 40) if each in names else f"class {each}" for each in ids]
        said += [text_of(value, 40) for step in record.blobs(feature) for value in step]
        return listed(list(dict.fromkeys(said)))
