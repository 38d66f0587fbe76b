"""Records as JSON, for `shardwise head`."""

import base64
import itertools
import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from shardwise.profiles.content import Form
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column
from shardwise.scanner import native
from shardwise.wording import size, storable

MAX_VALUES = 12
MAX_TEXT = 200


def json_lines(batch: Batch, in_full: bool) -> Iterator[str]:
    """A line for each record of the batch. One that is no Example is shown by its payload."""
    records: list[dict[str, Any]] = [{"features": {}} for _ in range(len(batch))]
    is_example = np.zeros(len(batch), bool)
    for column in sorted(batch.columns(), key=lambda column: column.feature):
        is_example[column.rows[~column.untyped_rows()]] = True
        cells = _cells(column, in_full)
        for place, row in enumerate(column.rows):
            name = storable(column.feature.name)
            if column.feature.is_list:
                steps = [next(cells) for _ in range(column.steps[place])]
                shown = steps if in_full else _shortened(steps[:MAX_VALUES], len(steps), "steps")
                records[row].setdefault("feature_lists", {})[name] = shown
            else:
                records[row]["features"][name] = next(cells)

    decoded = zip(records, is_example, strict=True)
    frames = zip(batch.chunk.frames.tolist(), batch.records.payloads(), batch.is_decoded, strict=True)
    for (index, offset, _), payload, is_decoded in frames:
        record, has_kind = next(decoded) if is_decoded else ({}, False)
        line = {"shard": storable(batch.shard.path), "record": index, "offset": offset, **record}
        if not has_kind and len(payload):
            line["payload"] = _bytes(payload, in_full)
        yield _escape_controls(json.dumps(line, ensure_ascii=False))


def _cells(column: Column, in_full: bool) -> Iterator[list[Any] | None]:
    taken = [0] * 4
    for code, length in zip(column.kinds.tolist(), column.lengths.tolist(), strict=True):
        start, end = taken[code], taken[code] + (length if in_full else min(length, MAX_VALUES))
        taken[code] += length
        if code == KIND_CODES["int64"]:
            values = column.ints[start:end].tolist()
        elif code == KIND_CODES["float"]:
            values = list(map(_float, column.floats[start:end]))
        else:
            bounds = column.data_offsets[start : end + 1]
            values = [_bytes(column.data[low:high].data, in_full) for low, high in itertools.pairwise(bounds)]
        yield _shortened(values, length, "values") if code else None


def _shortened(shown: list[Any], total: int, noun: str) -> list[Any]:
    return shown if len(shown) == total else [*shown[: MAX_VALUES // 2], f"<{total:,} {noun} in all>"]


def _float(value: np.float32) -> float | str:
    """The shortest decimal that is this float32. JSON has no NaN or infinity, so those are strings."""
    return float(str(value)) if math.isfinite(value) else json.dumps(float(value))


def _bytes(value: memoryview, in_full: bool) -> Any:
    name, dtype, dims = native.identify(value)
    if name in ("text", "empty"):
        text = bytes(value).decode()
        return text if in_full or len(text) <= MAX_TEXT else f"{text[: MAX_TEXT // 2]}<{size(len(value))} in all>"
    if in_full:
        return {"base64": base64.b64encode(value).decode()}
    if name == "raw":
        return f"<raw {size(len(value))}: {value[:16].hex()}{'...' if len(value) > 16 else ''}>"
    return f"<{Form(name, dtype, len(dims)).describe(dims, dims)}, {size(len(value))}>"


def _escape_controls(line: str) -> str:
    """JSON leaves some characters as they are that a terminal would act on."""
    return (
        line if line.isprintable() else "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in line)
    )
