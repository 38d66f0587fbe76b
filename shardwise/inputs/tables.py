"""The inputs of `convert` and `diff`, which may be Parquet files."""

import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from shardwise import storage
from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.inputs.listing import Inputs, Listing, list_sources, resolve_inputs
from shardwise.inputs.partitions import partitions
from shardwise.inputs.side_files import is_named_as_shard, is_named_parquet, side_file_reason
from shardwise.inputs.sources import Source
from shardwise.inputs.table_file import TableFile
from shardwise.inputs.table_logs import refuse_logged_tables
from shardwise.wording import listed

_TEXT_TABLE = re.compile(r"\.(?P<kind>csv|tsv|json|jsonl|ndjson)(\.gz|\.zst)?$", re.IGNORECASE)


def find_shards_or_tables(inputs: Inputs, config: Config, *, is_compared: bool = False) -> Listing:
    """As `find_shards`. Parquet files are side files only where there are shards of records beside them."""
    sources = resolve_inputs(inputs)
    by_content = _parquet_by_content(path for *_, source in sources for path in _data_files(source))
    with_shards = {
        source.folder
        for *_, source in sources
        if any(path not in by_content and not is_named_parquet(path) for path in _data_files(source))
    }
    sources = [
        (split, given, replace(source, takes_parquet=source.folder not in with_shards))
        for split, given, source in sources
    ]
    folders = {
        path: source.folder
        for *_, source in sources
        for path in (_data_files(source) if source.pattern else [file.path for file in source.files])
        if path in by_content or is_named_parquet(path)
    }
    refuse_logged_tables([source for *_, source in sources], folders)
    if not any(_data_files(source) for *_, source in sources):
        _refuse_text_tables([file.path for *_, source in sources for file in source.files])
    listing = list_sources(sources, config.find_splits)
    _refuse_mixed_tables(listing, folders)
    tables = {
        path: TableFile("parquet", config.normalize, partition, is_compared)
        for path, partition in partitions(folders).items()
    }
    return replace(listing, shards=tuple(each._replace(table=tables.get(each.path)) for each in listing.shards))


def _data_files(source: Source) -> list[str]:
    return [file.path for file in source.files if not side_file_reason(source, file.path)]


def _parquet_by_content(paths: Iterable[str]) -> set[str]:
    """Hive gives its files no extension. Of the files that are named alike, only the first is opened.

    One that is not what the first is, or that cannot be read, stops the run when its turn comes.
    """
    alike = defaultdict(list)
    for path in sorted(path for path in paths if not is_named_parquet(path)):
        alike[posixpath.splitext(re.sub(r"\d+", "", path))[1], is_named_as_shard(path)].append(path)
    return {path for group in alike.values() if _starts_as_parquet(group[0]) for path in group}


def _starts_as_parquet(path: str) -> bool:
    with suppress(OSError), storage.at(path).open(path) as file:
        return file.read(4) == b"PAR1"
    return False


def _refuse_mixed_tables(listing: Listing, tables: Collection[str]) -> None:
    """Beside Parquet files, a table in another format may well be a part of the same data."""
    inputs = [source for source in listing.sources if source.takes_parquet]
    beside = {file.path for source in inputs for file in source.files}
    others = [path for path, reason in listing.skipped if reason == "table" and path in beside]
    if tables and others:
        raise ShardwiseError(
            f"Beside the Parquet files are tables in other formats, which would be left out: {listed(others)}."
            " If they are no part of the data, give a pattern that matches only the Parquet files."
        )


def _refuse_text_tables(paths: Sequence[str]) -> None:
    tables = [(path, match) for path in sorted(paths) if (match := _TEXT_TABLE.search(path))]
    if not (tables := [(path, match) for path, match in tables if not path.endswith("/manifest.json")]):
        return
    path, match = tables[0]
    folder = os.path.commonprefix([each for each, _ in tables]).rpartition("/")[0]  # noqa: RUF071
    pattern = (f"{folder}/**/*{match[0]}" if len(tables) > 1 else path).replace("'", "''")
    reader = "read_json" if "json" in match["kind"].lower() else "read_csv"
    # Left to itself, DuckDB makes doubles of long ids and of decimals.
    exact = ", auto_type_candidates = ['BIGINT', 'VARCHAR']" * (reader == "read_csv")
    query = f"COPY (FROM {reader}('{pattern}', union_by_name = true, sample_size = -1{exact})) TO 'table.parquet'"
    quoted = shlex.quote(query) if re.search(r'["$`!\\]', query) else f'"{query}"'
    raise ShardwiseError(
        f"{path} is text, which has no types. Convert it to Parquet with DuckDB, and give that instead:\n"
        f"  duckdb -c {quoted}"
    )
