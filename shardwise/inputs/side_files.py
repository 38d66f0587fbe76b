"""Files that commonly sit beside shards and are not data."""

import re
from collections.abc import Iterable

from shardwise.inputs.links import names_within
from shardwise.inputs.sources import Source
from shardwise.inputs.table_file import TableFormat

INDEX_SUFFIX = r"[._](idx|index|tfindex|tfrecord_index)$"

# Matched against the path below the input's folder, with a slash in front.
_PATTERNS = {
    "checksum file": r"\.(crc|md5|sha\d*)$|/(md5|sha\d*)sums(\.txt)?$",
    "hidden": r"/\.|/__MACOSX/|/__pycache__/|/(Thumbs\.db|desktop\.ini)$",
    "temporary folder": r"/(beam-temp-[^/]*|_temporary|[^/]*\.incomplete[^/]*|incomplete\.[^/]*)/",
    "job marker": r"/_?(SUCCESS|DONE)$|/_(started|committed)_[^/]*$|/_spark_metadata/|_\$folder\$$",
    "Shardwise output": (
        r"/(report\.(json|html)|shards\.jsonl|feature_spec\.py|manifest\.json|FeatureStats\.pb|SchemaDiff\.pb)$"
        r"|/reasons-\d+-of-\d+\.jsonl$"
    ),
    "table": r"\.(csv|tsv|jsonl|ndjson|parquet|feather|orc|avro|xlsx?)(\.(gz|bz2|xz|zst|zip))?$",
    "index file": INDEX_SUFFIX,
    "documentation": r"/(README|LICEN[CS]E|NOTICE|CITATIONS?|CHANGELOG)([._-][^/]*)?$|\.(md|rst)$",
    "metadata": (
        r"\.(json|ya?ml|pbtxt|textproto|spec|info|dvc)$|/_(common_)?metadata$|schema\.pb$"
        r"|[/._-](labels?|label_?map|vocab|vocabulary|classes)\.txt$"
    ),
}
_COMPILED = {reason: re.compile(pattern, re.IGNORECASE) for reason, pattern in _PATTERNS.items()}
_CODEC = r"(\.(gz|gzip|deflate|bz2|snappy|zstd?|lz4|br|brotli|xz|zip))?$"
_NAMED_AS_TABLE: dict[TableFormat, re.Pattern[str]] = {
    "parquet": re.compile(rf"\.(parquet|parq|pqt?){_CODEC}", re.IGNORECASE),
    "csv": re.compile(rf"\.[ct]sv{_CODEC}", re.IGNORECASE),
    "jsonl": re.compile(rf"\.(jsonl?|ndjson){_CODEC}", re.IGNORECASE),
}
_NAMED_AS_SHARD = re.compile(r"/[^./][^/]*(\.(tfrec|(tf_?)?records?)|-of-\d+)(\.\w+)?$")


def side_file_reason(source: Source, full_path: str) -> str | None:
    """What kind of side file this is, or None if it should be read."""
    path = f"/{source.relative(full_path)}"
    reason = next((reason for reason, pattern in _COMPILED.items() if pattern.search(path)), None)
    if source.takes_tables and reason in (None, "documentation", "table") and format_by_name(path):
        return None
    if source.takes_tables and reason == "metadata" and _is_json_data(source, path):
        return None
    # license_plates.tfrecord is data.
    return None if reason in ("documentation", "table") and _NAMED_AS_SHARD.search(path) else reason


def format_by_name(path: str) -> TableFormat | None:
    return next((name for name, pattern in _NAMED_AS_TABLE.items() if pattern.search(path)), None)


def _is_json_data(source: Source, path: str) -> bool:
    """Most *.json files are metadata, but Spark gives that ending to JSON lines, and a user may ask for it."""
    is_asked_for = format_by_name(source.pattern or "") == "jsonl"
    return format_by_name(path) == "jsonl" and (is_asked_for or bool(re.search(r"/part-[^/]*$|-of-\d+\.[^/]*$", path)))


def is_named_as_shard(path: str) -> bool:
    return bool(_NAMED_AS_SHARD.search(path))


def would_list(sources: Iterable[Source], path: str) -> bool:
    """Whether these inputs would take a file at this path for a shard, under that name or through a link."""
    return any(takes_by_name(source, name) for source in sources for name in names_within(source, path))


def takes_by_name(source: Source, path: str) -> bool:
    """Whether the input would list a shard under exactly this name."""
    return source.would_cover(path) and not side_file_reason(source, path)
