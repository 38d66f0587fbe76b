"""Records as JSON, for `shardwise head`."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from shardwise.outputs.specs.messages import MessageReader
from shardwise.outputs.specs.shown_values import MAX_VALUES, shortened, shown_bytes, shown_float
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column
from shardwise.wording import storable


def json_lines(batch: Batch, reader: MessageReader, any_message: bool, saved: Mapping[int, object]) -> Iterator[str]:
    """A line for each record of the batch. The reader takes those that are not Examples, or with `any_message` all.

    `saved` has the files that were written, by the index of their record.
    """
    examples = itertools.repeat(None) if any_message else _examples(batch, reader.in_full)
    frames = zip(batch.chunk.frames.tolist(), batch.records.payloads(), examples, strict=False)
    for (index, offset, _), payload, example in frames:
        line = {"shard": storable(batch.shard.path), "record": index, "offset": offset}
        files = {"saved": saved[index]} if index in saved else {}
        yield escape_controls(json.dumps(line | (example or reader.read(payload)) | files, ensure_ascii=False))


def _examples(batch: Batch, in_full: bool) -> Iterator[dict[str, Any] | None]:
    """Each record's features, or None if it is some other message."""
    records: list[dict[str, Any]] = [{"features": {}} for _ in range(len(batch))]
    is_example = np.zeros(len(batch), bool)
    for column in sorted(batch.columns(), key=lambda column: column.feature):
        is_example[column.rows[~column.untyped_rows()]] = True
        cells = _cells(column, in_full)
        for place, row in enumerate(column.rows):
            name = storable(column.feature.name)
            if column.feature.is_list:
                steps = [next(cells) for _ in range(column.steps[place])]
                shown = steps if in_full else shortened(steps[:MAX_VALUES], len(steps), "steps")
                records[row].setdefault("feature_lists", {})[name] = shown
            else:
                records[row]["features"][name] = next(cells)

    rows = zip(records, is_example, strict=True)
    for length, fault, is_decoded in zip(
        batch.chunk.frames["length"], batch.fault_codes, batch.is_decoded, strict=True
    ):
        record, has_kind = next(rows) if is_decoded else ({}, False)
        # With no value, only well-formed keys or no bytes at all make it an Example.
        yield record if has_kind or not length or (not fault and any(record.values())) else None


def _cells(column: Column, in_full: bool) -> Iterator[list[Any] | None]:
    taken = [0] * 4
    for code, length in zip(column.kinds.tolist(), column.lengths.tolist(), strict=True):
        start, end = taken[code], taken[code] + (length if in_full else min(length, MAX_VALUES))
        taken[code] += length
        if code == KIND_CODES["int64"]:
            values = column.ints[start:end].tolist()
        elif code == KIND_CODES["float"]:
            values = list(map(shown_float, column.floats[start:end]))
        else:
            bounds = column.data_offsets[start : end + 1]
            values = [shown_bytes(column.data[low:high].data, in_full) for low, high in itertools.pairwise(bounds)]
        yield shortened(values, length, "values") if code else None


def escape_controls(line: str) -> str:
    """JSON leaves some characters as they are that a terminal would act on."""
    return (
        line if line.isprintable() else "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in line)
    )
