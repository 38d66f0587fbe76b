"""CSV and TSV, as DuckDB reads them. Every cell comes as text, since its own types would round long ids.

Left to itself, its sniffer skips first lines that do not fit, and names the columns of a file that has no header. Both
would lose rows in silence, so here they are refused.
"""

import codecs
import csv
import io
import itertools
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import IO, Any, NamedTuple, cast

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from shardwise.inputs import Shard
from shardwise.inputs.table_file import BadRows, CsvDialect
from shardwise.records.cells import count_true, only
from shardwise.records.duckdb_files import SHARD_URL, VECTOR_SIZE, connected_to
from shardwise.records.table_rows import resized
from shardwise.records.tally import MAX_LOCATIONS
from shardwise.records.text_file import NOT_UTF8, BadRow, TextFile, UnreadableTable, bad_rows, start_of
from shardwise.wording import printable

_SNIFFED_SIZE = 1 << 20
_MAX_ROW_SIZE = 16 << 20
_ABOVE_HEADER = "If a title or a note stands above the column names, remove it"
_PROBLEMS = {
    "INVALID ENCODING": NOT_UTF8,
    "LINE SIZE OVER MAXIMUM": "starts a row of over 16 MiB, or has a quote that is never closed",
    "MISSING COLUMNS": "has fewer cells than the header",
    "TOO MANY COLUMNS": "has more cells than the header",
    "UNQUOTED VALUE": "has text after a closing quote, or an open quote that takes in the lines after it",
}


class MixedLineEnds(UnreadableTable):
    """DuckDB takes only one kind of line end in a file."""


class CsvHeader(NamedTuple):
    dialect: CsvDialect
    names: tuple[str, ...] = ()


def read_header(shard: Shard) -> CsvHeader:
    """Raises OSError if the file has none that can be used. An empty file has no names."""
    head = start_of(shard, _SNIFFED_SIZE)
    lines = head.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n").splitlines()
    if len(head) == _SNIFFED_SIZE and len(lines) > 1:
        lines.pop()
    if not lines:
        return CsvHeader(CsvDialect(","))
    if b"\0" in lines[0] or lines[0] != lines[0].decode(errors="ignore").encode():
        raise UnreadableTable(f"its first line {NOT_UTF8}")
    if re.fullmatch(rb'"?sep=."?', lines[0], re.IGNORECASE):
        raise UnreadableTable("its first line names the separator for Excel. Remove that line")
    quotes = itertools.accumulate(line.count(b'"') for line in lines)  # A name may have a line break in it.
    header = _read_names(shard, lines[: next((end for end, count in enumerate(quotes, 1) if not count % 2), 1)])
    for name, times in Counter(filter(None, header.names)).items():
        if times > 1:
            raise UnreadableTable(f"its header has the name {printable(name)} {times} times. Rename all but one")
    if len(header.names) > 1 and b'\\"' not in head and not _are_values(header.names):
        return header  # The rows have nothing to add.
    with _connected_to_lines(shard, lines) as connection:
        if len(header.names) == 1 and _sniffed(connection, "SkipRows > 0 AND len(Columns) > 1") == (True,):
            raise UnreadableTable(f"its first line has fewer cells than the rows below. {_ABOVE_HEADER}")
        given = f"delim = '{header.dialect.delimiter}', skip = 0, ignore_errors = true"
        escape, has_header = _sniffed(connection, "Escape, HasHeader", given) or ('"', True)
    if not has_header and _are_values(header.names):
        raise UnreadableTable("its first line has numbers, as the rows below do. Add a line of column names")
    return header._replace(dialect=header.dialect._replace(escape="\\" if escape == "\\" else '"'))


def _read_names(shard: Shard, lines: list[bytes]) -> CsvHeader:
    """The sniffer sees the header alone. Given rows too, it would prefer any delimiter that hides a bad one."""
    with _connected_to_lines(shard, lines) as connection:
        given = ["delim = '\t'"] if ".tsv" in posixpath.basename(shard.path).lower() and b"\t" in lines[0] else []
        delimiter, count = _sniffed(connection, "Delimiter, len(Columns)", "skip = 0", *given) or (",", 1)
        cells = connection.execute(_scan(CsvDialect(delimiter), count)).fetchone()
    if not cells or (count == 1 and lines[0].count(b'"') % 2 and len(lines) == 1):
        raise UnreadableTable(f"its first line {_PROBLEMS['UNQUOTED VALUE']}")
    is_spaced = count > 1 and all(cell and cell.startswith(" ") for cell in cells[1:])
    return CsvHeader(CsvDialect(delimiter, is_spaced=is_spaced), tuple((cell or "").strip() for cell in cells))


def _connected_to_lines(shard: Shard, lines: list[bytes]) -> AbstractContextManager[duckdb.DuckDBPyConnection]:
    return connected_to(shard, lambda: io.BytesIO(b"\n".join([*lines, b""])))


def _sniffed(connection: duckdb.DuckDBPyConnection, selected: str, *options: str) -> tuple[Any, ...] | None:
    """None if a bad row defeats the sniffer. Left to itself, it would take a row that starts with # for a comment."""
    given = ", ".join(["quote = '\"'", "comment = ''", *options])
    try:
        return connection.execute(f"SELECT {selected} FROM sniff_csv('{SHARD_URL}', {given})").fetchone()
    except duckdb.InvalidInputException:
        return None


def is_number(name: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?", name))


def _are_values(names: tuple[str, ...]) -> bool:
    """Numbers can be names where they ascend, as years, wavelengths and pandas' 0, 1, 2 do."""
    numbers = [float(name) for name in names if is_number(name)]
    if len(numbers) < 3:
        return bool(numbers) and numbers[-1] - numbers[0] != 1 and names not in (("0",), ("", "0"))
    return numbers != sorted(set(numbers))


def _is_utf8(text: str) -> bool:
    return text.isascii() or not re.search("[\udc80-\udcff]", text)


def unnamed_column(number: int) -> UnreadableTable:
    return UnreadableTable(f"its column {number} has values, but no name in the first line. {_ABOVE_HEADER}")


def _scan(dialect: CsvDialect, count: int) -> str:
    columns = ", ".join(f"c{place}: 'VARCHAR'" for place in range(count))
    quote, escape = ('"', dialect.escape) if dialect.has_quoting else ("", "")
    return (
        f"FROM read_csv('{SHARD_URL}', auto_detect = false, header = false, columns = {{{columns}}},"
        f" delim = '{dialect.delimiter}', quote = '{quote}', escape = '{escape}', compression = 'none',"
        f" allow_quoted_nulls = {count > 1}, max_line_size = {_MAX_ROW_SIZE}, buffer_size = {_MAX_ROW_SIZE},"
        " store_rejects = true)"
    )


class CsvRows:
    """The rows below the header. `bad_rows` and `empty_rows` are known once they have all been read."""

    def __init__(self, shard: Shard, dialect: CsvDialect, columns: int) -> None:
        self.bad_rows = BadRows()
        self.empty_rows = 0
        self._shard = shard
        self._dialect = dialect
        self._columns = columns
        self._files: list[TextFile] = []

    @property
    def progress(self) -> float:
        return self._files[-1].progress

    def batches(self, size: int) -> Iterator[pa.RecordBatch]:
        """Each makes about `size` bytes of records. Raises OSError or ArrowException."""
        try:
            with connected_to(self._shard, self._open) as connection:
                batches = connection.sql(_scan(self._dialect, self._columns)).arrow(VECTOR_SIZE)
                count = 0
                for batch in self._without_empty_rows(resized(batches, size)):
                    count += len(batch)
                    yield batch
                self.bad_rows = self._rejected(connection, count)
        except (OSError, pa.ArrowException) as error:
            if "reached an invalid state" in str(error):
                raise MixedLineEnds("it has more than one kind of line end. Save it again") from None
            raise
        finally:
            for file in self._files:
                file.check()

    def places(self) -> Iterator[tuple[int, int]]:
        """The byte and the line at which each row starts. DuckDB tells them only of bad rows."""
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_ROW_SIZE))
        offset, has_header = 0, False

        def lines(file: TextFile) -> Iterator[str]:
            nonlocal offset
            for line in io.TextIOWrapper(cast(IO[bytes], file), "utf-8", "surrogateescape", newline=""):
                is_first, offset = not offset, offset + len(line.encode(errors="surrogateescape"))
                yield line.removeprefix("\ufeff" * is_first)

        with TextFile(self._shard, self._dialect.has_mixed_line_ends) as file:
            rows = csv.reader(
                lines(file),
                delimiter=self._dialect.delimiter,
                escapechar=None if self._dialect.escape == '"' else self._dialect.escape,
                quoting=csv.QUOTE_MINIMAL if self._dialect.has_quoting else csv.QUOTE_NONE,
                skipinitialspace=self._dialect.is_spaced,
            )
            place = 0, 1
            for row in rows:
                is_sound = len(row) >= self._columns and not any(row[self._columns :]) and _is_utf8("".join(row))
                if is_sound and (any(row) or self._columns == 1):
                    if has_header:
                        yield place
                    has_header = True
                place = offset, rows.line_num + 1

    def _open(self) -> TextFile:
        self._files.append(TextFile(self._shard, self._dialect.has_mixed_line_ends))
        return self._files[-1]

    def _without_empty_rows(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """A spreadsheet saves rows of bare separators. The first row that has anything is the header."""
        has_header = False
        for batch in batches:
            if all(column.null_count for column in batch.columns):
                has_any = batch.column(0).is_valid()
                for column in batch.columns[1:]:
                    has_any = pc.or_(has_any, column.is_valid())
                if empty := len(batch) - count_true(has_any):
                    self.empty_rows += empty
                    batch = batch.filter(has_any)
            if len(batch) and not has_header:
                batch, has_header = batch.slice(1), True
            # In a lone column, only quotes tell a row with an empty cell from a blank line.
            if self._columns == 1 or self._dialect.is_spaced:
                columns = [pc.ascii_ltrim(cells, " " * self._dialect.is_spaced) for cells in batch.columns]
                batch = pa.record_batch([only(cells, pc.not_equal(cells, "")) for cells in columns], batch.schema.names)
            if len(batch):
                yield batch

    def _rejected(self, connection: duckdb.DuckDBPyConnection, count: int) -> BadRows:
        found = connection.execute(
            "SELECT line, min(line_byte_position), min(error_type::VARCHAR), count(*) OVER () FROM reject_errors"
            f" WHERE NOT regexp_full_match(csv_line, '\\s*') GROUP BY line ORDER BY line LIMIT {MAX_LOCATIONS}"
        ).fetchall()
        first, lines = [], 1
        with TextFile(self._shard, self._dialect.has_mixed_line_ends) as file:
            for before, (row, position, problem, _) in enumerate(found):
                # DuckDB's count of lines leaves out those inside cells, and its byte may be among blank lines.
                while piece := file.read(max(min(position - 1 - file.tell(), _SNIFFED_SIZE), 0)):
                    lines += piece.count(b"\n")
                while (byte := file.read(1)) in (b"\r", b"\n"):
                    lines += byte == b"\n"
                record = min(max(row - 2 - before, 0), count)
                first.append(BadRow(record, file.tell() - 1, max(lines, row), _PROBLEMS.get(problem, "is not CSV")))
        return bad_rows(found[0][3] if found else 0, first)
