"""Writes JSON lines. Every line has every column, but only the values that are present cost any work or memory."""

import base64
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shardwise.config import Limits
from shardwise.records.arrow_columns import SparseColumn, TableColumn
from shardwise.records.columns import offsets_of
from shardwise.records.compression import Deflater
from shardwise.records.decoder import DecodedRecords
from shardwise.records.frames import FramedRecords
from shardwise.rewriting.drafts import Draft
from shardwise.rewriting.tables import row_groups
from shardwise.scanner.rewriting import gather

_GROUP_SIZE = 2 << 20  # Of records. Their values' texts are Python objects, of many times that size.
_WRITE_SIZE = 4 << 20
_NULL = "null"

_quoted = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True)
class JsonLinesSink:
    columns: tuple[TableColumn, ...]
    limits: Limits
    is_gzip: bool

    def write(self, parts: Iterable[FramedRecords], draft: Draft) -> int:
        deflater, count = Deflater("gzip") if self.is_gzip else None, 0
        for records in row_groups(parts, self.limits, _GROUP_SIZE):
            for text in _lines(records, self.columns):
                draft.write(deflater.compress(text) if deflater else text)
            count += len(records)
        if deflater:
            draft.write(deflater.flush())
        return count


def _lines(records: DecodedRecords, columns: Sequence[TableColumn]) -> Iterator[bytes]:
    """Each line is the line of nulls, with the row's values in the places of some of them."""
    fields = [f"{',' if at else '{'}{_quoted(column.name)}:{_NULL}".encode() for at, column in enumerate(columns)]
    template = b"".join(fields) + b"}\n"
    nulls = np.cumsum([len(field) for field in fields]) - len(_NULL)

    present = [SparseColumn.of(records, column) for column in columns]
    # Each row ends with an empty value, at the end of the template.
    texts = pa.concat_arrays([*(_as_json(each.values) for each in present), pa.repeat("", len(records))])
    rows = [*(each.rows for each in present), np.arange(len(records))]
    order = np.argsort(np.concatenate(rows), kind="stable")
    places = np.repeat([*nulls, len(template)], [len(each) for each in rows])[order]
    resumes = np.roll(np.where(places == len(template), 0, places + len(_NULL)), 1)

    text_sizes = pc.binary_length(texts).to_numpy()
    starts = np.column_stack([resumes, len(template) + offsets_of(text_sizes)[order]]).ravel()
    sizes = np.column_stack([places - resumes, text_sizes[order]]).ravel()
    source = template + texts.buffers()[2].to_pybytes()
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _WRITE_SIZE)) + 1
    for some_starts, some_sizes in zip(np.split(starts, cuts), np.split(sizes, cuts), strict=True):
        yield gather(source, some_starts, some_sizes)


def _as_json(values: pa.Array) -> pa.Array:
    """As `head` prints them: the shortest decimal of a float32, and a string for what JSON has no number for."""
    if pa.types.is_list(values.type):
        items = pc.binary_join(pa.ListArray.from_arrays(values.offsets, _as_json(values.values)), ",")
        return pc.if_else(values.is_valid(), pc.binary_join_element_wise("[", items, "]", ""), _NULL)
    if pa.types.is_integer(values.type):
        return values.cast(pa.string())
    if pa.types.is_floating(values.type):
        numbers = values.cast(pa.string()).cast(pa.float64()).to_numpy().tolist()
        texts = [repr(each) if math.isfinite(each) else f'"{json.dumps(each)}"' for each in numbers]
    elif pa.types.is_binary(values.type):
        texts = [f'"{base64.b64encode(each).decode()}"' for each in values.to_numpy(zero_copy_only=False)]
    else:
        texts = list(map(_quoted, values.to_numpy(zero_copy_only=False)))
    return pa.array(texts, pa.string())
