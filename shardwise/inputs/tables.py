"""The inputs of `convert` and `diff`, which may be Parquet files."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from shardwise import storage
from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.inputs.listing import Inputs, Listing, list_sources, resolve_inputs
from shardwise.inputs.side_files import is_named_parquet, side_file_reason
from shardwise.inputs.sources import Source

_TEXT_TABLE = re.compile(r"\.(?P<kind>csv|tsv|json|jsonl|ndjson)(\.gz|\.zst)?$", re.IGNORECASE)


def find_shards_or_tables(inputs: Inputs, config: Config) -> Listing:
    """As `find_shards`. Parquet files are side files only where there are other shards beside them."""
    sources = resolve_inputs(inputs)
    with_shards = {source.folder for *_, source in sources if _data_files(source)}
    sources = [
        (split, given, replace(source, takes_parquet=source.folder not in with_shards))
        for split, given, source in sources
    ]
    if not any(_data_files(source) for *_, source in sources):
        _refuse_text_tables([file.path for *_, source in sources for file in source.files])
    listing = list_sources(sources, config.find_splits)
    is_parquet = _starts_as_parquet(listing.shards[0].path) and not is_named_parquet(listing.shards[0].path)
    shards = (
        shard._replace(table_rules=config.normalize) if is_parquet or is_named_parquet(shard.path) else shard
        for shard in listing.shards
    )
    return replace(listing, shards=tuple(shards))


def _data_files(source: Source) -> list[str]:
    return [file.path for file in source.files if not side_file_reason(source, file.path)]


def _starts_as_parquet(path: str) -> bool:
    """Hive gives its files no extension. A file that cannot be read is reported when its turn comes."""
    with suppress(OSError), storage.at(path).open(path) as file:
        return file.read(4) == b"PAR1"
    return False


def _refuse_text_tables(paths: Sequence[str]) -> None:
    tables = [(path, match) for path in sorted(paths) if (match := _TEXT_TABLE.search(path))]
    if not (tables := [(path, match) for path, match in tables if not path.endswith("/manifest.json")]):
        return
    path, match = tables[0]
    folder = path.rpartition("/")[0]
    pattern = (f"{folder}/*{match[0]}" if len(tables) > 1 else path).replace("'", "''")
    reader = "read_json" if "json" in match["kind"].lower() else "read_csv"
    query = f"COPY (FROM {reader}('{pattern}')) TO 'table.parquet'"
    quoted = shlex.quote(query) if re.search(r'["$`!\\]', query) else f'"{query}"'
    raise ShardwiseError(
        f"{path} is text, which has no types. Convert it to Parquet with DuckDB, and give that instead:\n"
        f"  duckdb -c {quoted}"
    )
