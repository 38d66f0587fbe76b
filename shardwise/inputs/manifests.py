"""Reads the manifests among an input: whether the rewrite finished, and which shards it wrote."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs.side_files import takes_by_name
from shardwise.inputs.sources import Source
from shardwise.inputs.table_file import WrittenColumn
from shardwise.storage.journal import JOURNAL, Journal

MANIFEST = "manifest.json"

_REWRITTEN = re.compile(
    r"(.*)/(Split-[^/]+/(part|data_tfrecord)|[^/]+\.(tfrecord|array_record))-\d{5,}-of-\d{5,}[^/]*", re.DOTALL
)
_START = b'{"format_version":1,"shardwise_version"'  # Of a manifest, without its white space.


class ManifestEntry(NamedTuple):
    records: int
    size: int
    crc32c: int
    had_drops: bool = False  # Whether the rewrite dropped any feature.
    columns: tuple[WrittenColumn, ...] = ()  # Of JSON lines.


class Mismatches(NamedTuple):
    """Where the files that were listed and their manifests disagree."""

    missing: tuple[str, ...] = ()  # Shards that a manifest lists, and that are not there.
    unlisted: tuple[str, ...] = ()  # Shards that the manifest of their folder does not list.
    unreadable: tuple[str, ...] = ()  # Manifests.

    def described(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each kind that occurs, as a sentence with `{}` for its paths, and those."""
        sentences = (
            "The manifest lists {}, which the folder lacks",
            "The folder has {}, which its manifest does not list",
            "The manifest {} is damaged or cannot be read, so no shard was verified against it",
        )
        return [(sentence, paths) for sentence, paths in zip(sentences, self, strict=True) if paths]


def refuse_unfinished(sources: Sequence[Source]) -> None:
    """Raises ShardwiseError if an input contains, or is inside, a folder whose files are being replaced."""
    for path in sorted(_find(JOURNAL, sources)):
        folder = path.removesuffix(f"/{JOURNAL}")
        with suppress(OSError):
            if (journal := Journal.read(folder)) is None or journal.is_of_audit:
                continue
        raise ShardwiseError(
            f"{folder} holds an unfinished rewrite, so its shards may be a mix of old"
            " and new. If that rewrite is no longer running, run it again."
        )


def read_manifests(sources: Sequence[Source], shards: Collection[str]) -> tuple[dict[str, ManifestEntry], Mismatches]:
    """The entries of Shardwise's manifests by path, and how the shards differ. Other tools have manifests too."""
    entries: dict[str, ManifestEntry] = {}
    folders, unreadable = [], []
    rewritten = _output_folders(shards)
    for path in sorted(path for path in _find(MANIFEST, sources) if "/.shardwise/" not in path):
        folder, content = posixpath.dirname(path), b""
        try:
            content = storage.read(path)
            entries |= _entries(folder, json.loads(content))
            folders.append(f"{folder}/")
        except (OSError, ValueError, LookupError, TypeError):
            start = re.sub(rb"[\s\0]", b"", content[:200])
            if b'"shardwise_version"' in start or (folder in rewritten and _START.startswith(start)):
                unreadable.append(path)
    missing = [path for path in entries.keys() - shards if any(takes_by_name(source, path) for source in sources)]
    unlisted = [path for path in shards if path not in entries and path.startswith(tuple(folders))]
    return entries, Mismatches(tuple(sorted(missing)), tuple(sorted(unlisted)), tuple(unreadable))


def _entries(folder: str, manifest: Mapping[str, list[dict[str, Any]]]) -> dict[str, ManifestEntry]:
    if not {"format_version", "records_written"} <= set(manifest):
        raise ValueError("another tool wrote it")
    had_drops = any(change["action"] == "dropped" for change in manifest.get("changes", ()))
    columns = tuple(
        WrittenColumn._make(column[key] for key in WrittenColumn._fields)._replace(
            feature=unquote(column["feature"], errors="surrogateescape")
        )
        for column in manifest.get("columns", ())
    )
    return {
        f"{folder}/{shard['path']}": ManifestEntry(
            shard["records"], shard["bytes"], shard["crc32c"], had_drops, columns
        )
        for shard in manifest["shards"]
    }


def _output_folders(paths: Iterable[str]) -> set[str]:
    """The output folders that a rewrite would have had, if it wrote shards at these paths."""
    return {match[1] for match in map(_REWRITTEN.fullmatch, paths) if match}


def _find(name: str, sources: Sequence[Source]) -> set[str]:
    """The files of this name among the inputs, and above them where an input is only a part of a rewrite's output."""
    paths = {file.path for source in sources for file in source.files}
    found = {path for path in paths if path.endswith(f"/{name}")}
    walked = tuple(f"{source.folder}/" for source in sources if source.pattern == "**")
    for path in {f"{folder}/{name}" for folder in _output_folders(paths)} - found:
        with suppress(PermissionError):  # An access policy may cover only the input itself.
            if not path.startswith(walked) and storage.at(path).stat(path):
                found.add(path)
    return found
