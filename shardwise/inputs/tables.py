"""Which of the inputs' files are tables that are to be read."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs.partitions import partitions
from shardwise.inputs.side_files import format_by_name, is_named_as_shard, side_file_reason
from shardwise.inputs.sources import Source
from shardwise.inputs.table_file import TableFile, TableFormat
from shardwise.inputs.table_logs import refuse_logged_tables
from shardwise.wording import listed

_TFRECORD = re.compile(r"\.(tfrec|tf_?record|array_record)[^/]*$")


def find_tables(inputs: Sequence[tuple[str | None, Source]]) -> tuple[list[Source], dict[str, TableFile]]:
    """The sources, each saying whether it takes tables, and those tables. Beside shards of records they are side files.

    Each source is given with its split, if that is named.
    """
    data = [_data_files(source) for _, source in inputs]
    by_content = _parquet_by_content(path for paths in data for path in paths)
    with_shards = [
        each
        for each, paths in zip(inputs, data, strict=True)
        if any(path not in by_content and not format_by_name(path) for path in paths)
    ]
    taken = {source.folder for _, source in with_shards}
    expanded = {(split, source.parent) for split, source in with_shards if source.parent}  # As from `data/*`.
    sources: list[Source] = []
    formats: dict[str, TableFormat] = {}
    folders = {}
    for (split, source), paths in zip(inputs, data, strict=True):
        has_parquet = any(format_by_name(file.path) == "parquet" for file in source.files)
        if source.folder not in taken and (has_parquet or (split, source.parent) not in expanded):
            source = replace(source, takes_tables=True)
            paths = _data_files(source)
        sources.append(source)
        for path in paths if source.pattern else [file.path for file in source.files]:
            if found := "parquet" if path in by_content and source.takes_tables else format_by_name(path):
                formats[path], folders[path] = found, source.folder
    if not formats:
        return [source for _, source in inputs], {}
    refuse_logged_tables(
        sources, [path for source in sources if source.takes_tables for path in _among(source, formats)]
    )
    _refuse_mixed_tables(sources, formats)
    return sources, {path: TableFile(formats[path], partition) for path, partition in partitions(folders).items()}


def _data_files(source: Source) -> list[str]:
    return [file.path for file in source.files if not side_file_reason(source, file.path)]


def _among(source: Source, tables: Mapping[str, TableFormat]) -> list[str]:
    return [file.path for file in source.files if file.path in tables]


def _parquet_by_content(paths: Iterable[str]) -> set[str]:
    """Hive gives its files no extension. Of the files that are named alike, only the first is opened.

    One that is not what the first is, or that cannot be read, is reported when its turn comes.
    """
    alike = defaultdict(list)
    for path in sorted(path for path in paths if not format_by_name(path) and not _TFRECORD.search(path)):
        alike[posixpath.splitext(re.sub(r"\d+", "", path))[1], is_named_as_shard(path)].append(path)
    return {path for group in alike.values() if _starts_as_parquet(group[0]) for path in group}


def _starts_as_parquet(path: str) -> bool:
    with suppress(OSError), storage.at(path).open(path) as file:
        return file.read(4) == b"PAR1"
    return False


def _refuse_mixed_tables(sources: Sequence[Source], formats: Mapping[str, TableFormat]) -> None:
    """A table in another format may be a part of the same data, or a copy of it."""
    sources = [source for source in sources if source.takes_tables]
    with_parquet = {
        each.folder for each in sources if any(formats[path] == "parquet" for path in _among(each, formats))
    }
    others = [
        path
        for source in sources
        for path in (file.path for file in source.files)
        if (
            source.pattern and source.folder in with_parquet and formats[path] != "parquet"
            if path in formats
            else side_file_reason(source, path) == "table"
        )
    ]
    if others and any(_among(source, formats) for source in sources):
        raise ShardwiseError(
            f"The input has tables in other formats, which may be more of the data or copies: {listed(sorted(others))}."
            " Give a pattern that matches only the files to read, such as 'data/*.parquet' or 'data/*.csv'."
        )
