"""Lists a command's inputs, and gives any tables among them their schema."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from shardwise import storage
from shardwise.config import Config
from shardwise.inputs import Inputs, Listing, find_shards
from shardwise.inputs.table_file import TableUse
from shardwise.records.columns import FeatureId, Kind
from shardwise.wording import counted

if TYPE_CHECKING:
    from tensorflow_metadata.proto.v0.schema_pb2 import Schema

_QUICKLY_READ = 16 << 20  # Of stored text, which takes about a second.
_PREVIEW_SIZE = 2 << 20


def find_records(inputs: Inputs, config: Config, use: TableUse) -> Listing:
    """As `find_shards`, with tables that are ready to be read as the config says."""
    return with_table_schema(find_shards(inputs, find_splits=config.find_splits), config, use)


def find_first_records(inputs: Inputs, config: Config, count: int) -> Listing:
    """As `find_records`, but of much text it lists only the start, if that has over `count` rows."""
    listing = find_shards(inputs, find_splits=config.find_splits)
    texts = [shard for shard in listing.shards if shard.table and shard.table.format != "parquet"]
    if sum(shard.size for shard in texts) > _QUICKLY_READ and (first := listing.shards[0]) is texts[0] and first.table:
        from shardwise.records.table_schema import with_schema
        from shardwise.records.text_survey import survey

        first = first._replace(table=first.table._replace(max_size=_PREVIEW_SIZE))
        if (found := survey(first)).layout.rows > count:
            rows = counted(found.layout.rows, "row")
            print(f"warning: The kinds are those of the first {rows}. Later rows may widen them.", file=sys.stderr)
            return with_schema(
                replace(listing, shards=(first,)), config, "read", _given_kinds(config), {}, lambda _: [found]
            )
    return with_table_schema(listing, config, "read")


def with_table_schema(
    listing: Listing,
    config: Config,
    use: TableUse,
    earlier: Callable[[], Mapping[FeatureId, Kind]] = dict,
    state: str | None = None,
) -> Listing:
    """`earlier` gives the kinds that features had in a history or a baseline, which they keep if their values allow.

    In the folder `state` is kept what was found of each file.
    """
    if not any(shard.table and not shard.table.use for shard in listing.shards):
        return listing
    from shardwise.records.table_schema import with_schema

    path = state and f"{storage.absolute(state)}/tables.state"
    if not path or listing.would_list(path):  # The audit goes on to refuse a state among its inputs.
        return with_schema(listing, config, use, _given_kinds(config), earlier())
    from shardwise.state.incremental.surveys import survey_new

    return with_schema(listing, config, use, _given_kinds(config), earlier(), partial(survey_new, path))


def kinds_in(schema: "Schema | None") -> dict[FeatureId, Kind]:
    from shardwise.summary.schemas.curated import expectations

    return {feature: each.kind for feature, each in expectations(schema).items() if each.kind} if schema else {}


def _given_kinds(config: Config) -> dict[FeatureId, Kind]:
    if not config.has_schema:
        return {}
    from shardwise.summary.schemas.curated import given_schema

    return kinds_in(given_schema(config))
