"""What a shard that is a table needs, beside its bytes, to become records."""

import datetime
from typing import Literal, NamedTuple, TypeAlias

from shardwise.config.rewriting import NormalizeSettings

TableFormat = Literal["parquet", "csv", "jsonl"]
TableUse = Literal["written", "compared", "read"]  # What becomes of its records. Only writing needs leave to round.
ColumnKind = Literal["int64", "float", "bytes"]
# Odd cells make a column text or JSON text, count as empty, or misfit a given kind. "unclear" may be meant as text.
OddEffect = Literal["text", "json", "absent", "misfit", "unclear"]
PartitionValues: TypeAlias = tuple[tuple[str, int | datetime.date | bytes | None], ...]
FieldPath: TypeAlias = tuple[str | None, ...]  # The keys that lead to a value, with None for each list on the way.


class WrittenColumn(NamedTuple):
    """What a manifest says of a column of the JSON lines that `convert` wrote."""

    name: str
    feature: str
    kind: ColumnKind
    is_base64: bool
    nulls_have_keys: bool
    is_of_items: bool


class CsvDialect(NamedTuple):
    delimiter: str
    escape: str = '"'
    is_spaced: bool = False  # Whether a space follows each delimiter.
    has_mixed_line_ends: bool = False
    has_decimal_comma: bool = False
    has_quoting: bool = True  # Without it, a quote is a character like any other, as in much TSV.


class BadRows(NamedTuple):
    total: int = 0
    first: tuple[tuple[int, int], ...] = ()  # Of each, the index of the record after it, and its first byte.
    detail: str = ""  # Their lines, and what is wrong with them.


class OddCells(NamedTuple):
    """The cells of one file that are unlike the rest of their column."""

    feature: tuple[str, bool]
    total: int
    effect: OddEffect
    kind: ColumnKind  # That of the numbers.
    first: tuple[int, int, int] | None = None  # Its record, byte and line, in the first file that has any.


class TextLayout(NamedTuple):
    """What a first read of CSV or JSON lines has found. Each column has the kind that suits all the files."""

    columns: tuple[tuple[FieldPath, ColumnKind], ...] = ()
    rows: int = 0
    bad_rows: BadRows = BadRows()
    dialect: CsvDialect = CsvDialect(",")
    odd_cells: tuple[OddCells, ...] = ()
    problem: str = ""  # Why the file cannot be read at all.


class TableFile(NamedTuple):
    format: TableFormat
    partition: PartitionValues = ()  # The columns whose values are in its folders' names.
    use: TableUse | None = None  # This and the rest are set when the tables are given their schema.
    rules: NormalizeSettings = NormalizeSettings()  # What may be lost in making records of it.
    kinds: tuple[tuple[tuple[str, bool], ColumnKind], ...] = ()  # The schema's, by feature.
    layout: TextLayout | None = None
    max_size: int | None = None  # Of the text, if only the lines at its start are to be read.

    def __hash__(self) -> int:
        """A shard can be a key, although the rules have dicts in them."""
        return hash((self.format, self.partition))
