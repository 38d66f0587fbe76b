"""JSON lines, as DuckDB parses them. Every value comes as text, since its own types would round long ids."""

import codecs
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise.inputs import Shard
from shardwise.inputs.table_file import BadRows, FieldPath
from shardwise.records.duckdb_files import VECTOR_SIZE, connected_to
from shardwise.records.tally import MAX_LOCATIONS
from shardwise.records.text_file import HEAD_SIZE, BadRow, TextFile, UnreadableTable, bad_rows, start_of

MAX_FIELDS = 10_000  # Each takes up room in every row, whether the row has it or not.

_MAX_DEPTH = 32  # Below this, objects and lists are text.
_PROBLEMS = ("", "", "is not UTF-8 text", "is not valid JSON", "is not a JSON object", "has a key twice")
_SOUND, _BLANK = 0, 1
_JUDGED = """
    SELECT text, CASE WHEN text IS NULL THEN 2 WHEN regexp_full_match(text, '\\s*') THEN 1 WHEN keys IS NULL THEN 3
        WHEN NOT regexp_matches(text, '^\\s*[{]') THEN 4 WHEN len(keys) > list_unique(keys) THEN 5 ELSE 0 END
    FROM (SELECT text, try(json_keys(text)) AS keys FROM (SELECT try(decode(line)) AS text FROM lines))
"""
_UNJUDGED = "SELECT text, (json_valid(text) IS NOT TRUE)::INTEGER FROM (SELECT decode(line) AS text FROM lines)"


class JsonBlock:
    """Consecutive lines, each with one object."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, lines: pa.Array, places: NDArray[np.int64]) -> None:
        self.size = len(lines)
        self.places = places  # The byte and the number of each line.
        self._connection = connection
        self._lines = lines

    def fields(self) -> dict[FieldPath, str]:
        """Each is VARCHAR if all its values are strings, and else JSON."""
        _register(self._connection, self._lines)
        [[structure]] = self._connection.execute("SELECT json_group_structure(line::JSON) FROM lines").fetchall()
        try:
            found = dict(_leaves(json.loads(structure), ()))
        except RecursionError:
            raise UnreadableTable("its values are nested too deep") from None
        found.pop((), None)
        if len(found) > MAX_FIELDS:
            raise too_many_fields()
        return found

    def values(self, fields: Mapping[FieldPath, str], size: int) -> Iterator[pa.StructArray]:
        """These fields, as these types, in parts whose cells take about `size` bytes, if the rows allow."""
        if not fields:
            yield pa.array([{}] * self.size, pa.struct([]))
            return
        structure, rows = json.dumps(_structure(fields.items())), max(size // (24 * len(fields)), VECTOR_SIZE)
        for start in range(0, self.size, rows):
            _register(self._connection, self._lines.slice(start, rows))
            result = self._connection.execute("SELECT json_transform(line, ?) FROM lines", [structure])
            yield from (batch.column(0) for batch in result.arrow(rows))


def too_many_fields() -> UnreadableTable:
    return UnreadableTable(f"it has over {MAX_FIELDS:,} distinct keys. If some are ids, write those as a list")


class JsonRows:
    """The sound lines of a file. `bad_rows` are those among the lines that have been read."""

    def __init__(self, shard: Shard, is_known_sound: bool = False) -> None:
        self.progress = 0.0
        self._shard = shard
        self._query = _UNJUDGED if is_known_sound else _JUDGED
        self._bad = 0
        self._first: list[BadRow] = []

    @property
    def bad_rows(self) -> BadRows:
        return bad_rows(self._bad, self._first)

    def places(self) -> Iterator[tuple[int, int]]:
        """The byte and the line at which each row starts."""
        return ((offset, line) for block in self.blocks(1 << 20) for offset, line in block.places.tolist())

    def blocks(self, size: int) -> Iterator[JsonBlock]:
        """Each has about `size` bytes of text. Raises OSError or ArrowException."""
        head = start_of(self._shard, HEAD_SIZE)
        if head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
            raise UnreadableTable("it is a JSON array, and not an object on each line. `jq -c '.[]'` rewrites it")
        if b"}\r{" in head:
            raise UnreadableTable("its lines end in a carriage return alone. Save it with line feeds")
        line = count = 0
        with connected_to(self._shard) as connection, TextFile(self._shard) as file:
            file.seek(len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8))
            for lines, offsets in _lines(file, size):
                _register(connection, lines)
                texts, codes = connection.sql(self._query).arrow(len(lines)).read_all().combine_chunks().columns
                verdicts = codes.to_numpy()
                bad = np.flatnonzero(verdicts > _BLANK)
                for row in bad[: MAX_LOCATIONS - len(self._first)].tolist():
                    record = count + int((verdicts[:row] == _SOUND).sum())
                    self._first.append(BadRow(record, int(offsets[row]), line + row + 1, _PROBLEMS[verdicts[row]]))
                sound = texts.chunk(0).filter(pc.equal(codes.chunk(0), _SOUND))
                self._bad, self.progress = self._bad + len(bad), file.progress
                places = np.column_stack([offsets[:-1], line + 1 + np.arange(len(lines))])[verdicts == _SOUND]
                line, count = line + len(lines), count + len(sound)
                if len(sound):
                    yield JsonBlock(connection, sound, places)
            file.check()


def _lines(file: TextFile, size: int) -> Iterator[tuple[pa.Array, Any]]:
    """Whole lines with the bytes at which they start. DuckDB's own reader says of no line where it was."""
    rest = b""
    while text := rest + (more := file.read(max(size, len(rest)))):
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1 if more else np.array([len(text)])
        offsets = np.concatenate([[0], ends]).astype(np.int64)
        rest = text[offsets[-1] :]
        if len(ends):
            lines = pa.Array.from_buffers(pa.large_binary(), len(ends), [None, *map(pa.py_buffer, (offsets, text))])
            yield lines, offsets + file.tell() - len(text)


def _register(connection: duckdb.DuckDBPyConnection, lines: pa.Array) -> None:
    import pyarrow.dataset

    connection.register("lines", pyarrow.dataset.dataset(pa.table({"line": lines})))


def _leaves(structure: object, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    if isinstance(structure, dict) and len(path) < _MAX_DEPTH:
        for key, child in structure.items():
            yield from _leaves(child, (*path, key))
    elif isinstance(structure, list) and len(path) < _MAX_DEPTH:
        yield from _leaves(structure[0], (*path, None))
    elif structure != "NULL" or path[-1] is None:  # An empty list is a value, and a null is not.
        yield path, "VARCHAR" if structure == "VARCHAR" else "JSON"


def _structure(fields: Iterable[tuple[FieldPath, str]]) -> object:
    """The reverse of `_leaves`."""
    children: dict[str | None, list[tuple[FieldPath, str]]] = {}
    for path, kind in fields:
        if not path:
            return kind
        children.setdefault(path[0], []).append((path[1:], kind))
    return [_structure(children[None])] if None in children else {key: _structure(of) for key, of in children.items()}
