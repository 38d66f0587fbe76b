"""A query's result as lines of text. DuckDB turns the values into text, so that every type that it has is exact."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from duckdb.sqltypes import DuckDBPyType
from rich.cells import cell_len

from shardwise.outputs.specs.preview import escape_controls
from shardwise.outputs.specs.shown_values import MAX_TEXT, shown_bytes
from shardwise.reading.query import Result
from shardwise.wording import printable, size

_ROWS_AT_ONCE = 64  # Each may hold an image.
_ROWS_FOR_WIDTHS = 1000

_FLOATS = ("float", "double")
_INTEGERS = [f"{sign}{name}" for sign in ("", "u") for name in ("tinyint", "smallint", "integer", "bigint", "hugeint")]
_NUMBERS = (*_INTEGERS, *_FLOATS, "decimal", "bignum")
_NESTED = ("list", "array", "struct", "map")

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")  # Some spreadsheets take the full-width forms too.
_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # A spreadsheet may split at semicolons or tabs.


def json_lines(result: Result) -> Iterator[str]:
    """Values are as `convert --to jsonl` writes them."""
    keys = [json.dumps(name, ensure_ascii=False) for name in _distinct(result.names)]
    for row in _rows(result, [_json(f"#{number}", kind) for number, kind in enumerate(result.relation.types, 1)]):
        pairs = ",".join(f"{key}:{'null' if value is None else value}" for key, value in zip(keys, row, strict=True))
        yield escape_controls(f"{{{pairs}}}")


def csv_lines(result: Result) -> Iterator[str]:
    """NULL is an empty field and empty text is "". Blobs are base64, and lists are JSON."""
    types = result.relation.types
    rows = _rows(result, [_text(f"#{number}", kind) for number, kind in enumerate(types, 1)])
    first = list(itertools.islice(rows, 1))  # A query that fails at once prints no heading.
    yield ",".join(map(_csv_field, result.names))
    are_numbers = [kind.id in _NUMBERS for kind in types]
    for row in itertools.chain(first, rows):
        fields = zip(row, are_numbers, strict=True)
        line = ",".join("" if text is None else text if is_number else _csv_field(text) for text, is_number in fields)
        yield line or '""'  # Readers skip a blank line.


def table_lines(result: Result) -> Iterator[str]:
    """For people: long values are summarised as `head` does it. The first rows set the columns' widths."""
    types = result.relation.types
    wanted = [f"#{n}" if kind.id == "blob" else _text(f"#{n}", kind) for n, kind in enumerate(types, 1)]
    rows = (list(map(_shown, row)) for row in _rows(result, wanted))
    names, first = list(map(printable, result.names)), list(itertools.islice(rows, _ROWS_FOR_WIDTHS))
    widths = [max(map(cell_len, column)) for column in zip(names, *first, strict=True)]
    are_numbers = [kind.id in _NUMBERS for kind in types]
    for row in itertools.chain([names, ["-" * width for width in widths]], first, rows):
        gaps = (" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        cells = zip(row, gaps, are_numbers, strict=True)
        yield "  ".join(gap + text if is_number else text + gap for text, gap, is_number in cells).rstrip(" ")


FORMATS = {"table": table_lines, "csv": csv_lines, "jsonl": json_lines}


def _rows(result: Result, expressions: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    relation = result.relation.project(", ".join(f"{each} AS c{number}" for number, each in enumerate(expressions)))
    while rows := relation.fetchmany(_ROWS_AT_ONCE):
        yield from rows


def _text(value: str, kind: DuckDBPyType) -> str:
    if kind.id == "blob":
        return f"to_base64({value})"
    return f"CAST({_json(value, kind) if kind.id in _NESTED else value} AS VARCHAR)"


def _json(value: str, kind: DuckDBPyType, depth: int = 0) -> str:
    """SQL for the value as JSON. `to_json` alone would pad a float32, round a long number, and write a bare NaN."""
    item = f"item{depth}"
    children: list[Any] = [child for _, child in kind.children] if kind.id in _NESTED else []

    def each_of(values: str, child: Any) -> str:
        return f"list_transform({values}, lambda {item}: {_json(item, child, depth + 1)})"

    if kind.id in _NUMBERS:
        number = f"CAST(CAST({value} AS VARCHAR) AS JSON)"
        if kind.id == "decimal":  # One that has no room for a whole part is written without its zero.
            return f"CAST(regexp_replace(CAST({value} AS VARCHAR), '^(-?)\\.', '\\10.') AS JSON)"
        if kind.id not in _FLOATS:
            return number
        word = f"CASE WHEN isnan({value}) THEN 'NaN' WHEN {value} > 0 THEN 'Infinity' ELSE '-Infinity' END"
        return f"CASE WHEN NOT isfinite({value}) THEN to_json({word}) ELSE {number} END"
    if kind.id in ("list", "array"):
        return _joined("[]", each_of(value, children[0]))
    if kind.id == "map":
        pair = f"to_json({_text(f'{item}.key', children[0])}) || ':' || {_or_null(f'{item}.value', children[1], depth)}"
        return _joined("{}", f"list_transform(map_entries({value}), lambda {item}: {pair})")
    if kind.id == "struct":
        pairs = [
            f"{_literal(json.dumps(name or str(number), ensure_ascii=False))} || ':' || "
            + _or_null(f"struct_extract_at({value}, {number})", child, depth)
            for number, (name, child) in enumerate(kind.children, 1)
        ]
        return f"CASE WHEN {value} IS NOT NULL THEN {_joined('{}', '[' + ', '.join(pairs) + ']')} END"
    return f"to_json({_text(value, kind) if kind.id == 'blob' else value})"


def _or_null(value: str, kind: Any, depth: int) -> str:
    return f"coalesce({_json(value, kind, depth + 1)}, 'null')"


def _joined(brackets: str, items: str) -> str:
    texts = f"list_transform({items}, lambda part: coalesce(CAST(part AS VARCHAR), 'null'))"
    return f"'{brackets[0]}' || array_to_string({texts}, ',') || '{brackets[1]}'"


def _literal(text: str) -> str:
    return "'{}'".format(text.replace("'", "''"))


def _distinct(names: Sequence[str]) -> list[str]:
    """A JSON reader would keep only the last value of a key that is repeated."""
    keys: dict[str, None] = {}
    for name in names:
        numbered = (key for number in itertools.count(1) if (key := f"{name}_{number}") not in (*keys, *names))
        keys[next(numbered) if name in keys else name] = None
    return list(keys)


def _csv_field(text: str) -> str:
    if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if not text or _NEEDS_QUOTES.search(text) else text


def _shown(value: str | bytes | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return printable(shown_bytes(memoryview(value), in_full=False))
    if len(value) > MAX_TEXT:
        return printable(f"{value[: MAX_TEXT // 2]}<{size(len(value.encode()))} in all>")
    return printable(value)
