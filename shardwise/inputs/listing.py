"""Lists the shards of a dataset, each once, with their splits."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple, TypeAlias

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs.indexes import IndexFile, find_indexes
from shardwise.inputs.manifests import MANIFEST, ManifestEntry, Mismatches, read_manifests, refuse_unfinished
from shardwise.inputs.numbering import Hole, find_holes
from shardwise.inputs.side_files import side_file_reason, would_list
from shardwise.inputs.sources import Source, resolve
from shardwise.inputs.splits import (
    DEFAULT_SPLIT,
    SplitHints,
    are_splits,
    check_split_name,
    likely_splits,
    split_in_path,
)
from shardwise.inputs.table_file import TableFile
from shardwise.inputs.tables import find_tables
from shardwise.wording import listed

_Path: TypeAlias = str | os.PathLike[str]
_Paths: TypeAlias = _Path | Sequence[_Path]
Inputs: TypeAlias = _Paths | Mapping[str | None, _Paths] | Mapping[str, _Paths]
Resolved: TypeAlias = tuple[str | None, str, Source]  # An input's split if it is named, its text, and its files.


class Shard(NamedTuple):
    """A file as it was when it was listed. `number` is its place among the shards, in the order of their paths."""

    path: str
    split: str
    size: int
    modified: float
    number: int
    manifest_entry: ManifestEntry | None = None  # From a manifest beside it.
    version: str = ""
    table: TableFile | None = None  # If its rows are to become records.
    indexes: tuple[IndexFile, ...] = ()


class Skipped(NamedTuple):
    path: str
    reason: str


@dataclass(frozen=True)
class Listing:
    """The shards that some inputs name, and what else was found among them."""

    shards: tuple[Shard, ...]
    skipped: tuple[Skipped, ...] = ()
    holes: tuple[Hole, ...] = ()
    mismatches: Mismatches = field(default_factory=Mismatches)
    sources: tuple[Source, ...] = field(default=(), repr=False)
    split_hints: SplitHints = field(default_factory=SplitHints)
    given: tuple[tuple[str | None, str], ...] = field(default=(), repr=False)  # Each input as typed, with its split.

    def would_list(self, path: str) -> bool:
        """Whether the same inputs would take in a new file at this path."""
        return would_list(self.sources, path)

    @property
    def size(self) -> int:
        return sum(shard.size for shard in self.shards)

    @property
    def splits(self) -> list[str]:
        return sorted({shard.split for shard in self.shards})

    @property
    def origin(self) -> str:
        """What the inputs' absolute paths or patterns have in common. One input is its own origin."""
        return os.path.commonprefix([storage.absolute(given) for _, given in self.given]) or self.root  # noqa: RUF071

    @property
    def root(self) -> str:
        """What the shards' paths have in common, up to and including a slash."""
        prefix = os.path.commonprefix([shard.path for shard in self.shards])  # noqa: RUF071
        return prefix[: prefix.rfind("/") + 1]


def find_shards(inputs: Inputs, *, find_splits: bool | None = None) -> Listing:
    """List the shards that the inputs name: files, folders, globs or `name@N`, local or remote.

    A mapping gives each input's split by name. Otherwise, and under the key None, splits come from TFX's and TFDS's
    paths, and from names such as `train/` and `test.tfrecords` where those divide the files. `find_splits=True` takes
    even a lone such name, and False takes none. CSV, JSON lines and Parquet are shards too, unless they lie beside
    shards of records. Raises ShardwiseError if any input matches no shard.
    """
    named = list(_named(inputs))
    sources, tables = find_tables([(split, resolve(given)) for split, given in named])
    listing = _list_sources([(*each, source) for each, source in zip(named, sources, strict=True)], find_splits)
    if not tables:
        return listing
    shards = tuple(shard._replace(table=tables.get(shard.path)) for shard in listing.shards)
    return replace(listing, shards=shards)


def _list_sources(sources: Sequence[Resolved], find_splits: bool | None) -> Listing:
    found: dict[object, tuple[storage.File, str | None, Source]] = {}
    skipped = {}
    aliases = []
    resolved = tuple(source for *_, source in sources)
    refuse_unfinished(resolved)
    manifests = [file.path for source in resolved for file in source.files if file.path.endswith(f"/{MANIFEST}")]
    rejects = tuple(f"{posixpath.dirname(path)}/rejects/" for path in manifests)
    sides = [dict(_side_files(source, rejects)) for *_, source in sources]
    has_data = [len(side) < len(set(source.files)) for side, (*_, source) in zip(sides, sources, strict=True)]
    # The shell turns `data/*` into files and folders named outright, and _SUCCESS or schema/ may be among them.
    expanded = {(split, source.parent) for split, _, source in compress(sources, has_data) if source.parent}
    for (split, given, source), side_files, is_data in zip(sources, sides, has_data, strict=True):
        if not is_data and (split, source.parent) not in expanded:
            if source.pattern:
                names = [source.relative(path) for path in sorted(side_files)]
                raise ShardwiseError(f"No shard matches {given}: it has only side files ({listed(names)}).")
            side_files.clear()  # A file named by itself is always read.
        skipped.update(side_files)
        for file in sorted(source.files):
            if file.path in side_files:
                continue
            member = (file, split or split_in_path(file.path), source)
            first, first_split, _ = found.setdefault(storage.at(file.path).identity(file.path), member)
            if split not in (None, first_split):
                raise ShardwiseError(f"{file.path} is in both the splits {first_split} and {split}.")
            if first.path != file.path:
                skipped[file.path] = f"the same file as {first.path}"
                aliases.append(file.path)
    if not found:
        raise ShardwiseError("No input was given.")

    unnamed = [file.path for file, split, _ in found.values() if split is None]
    likely = likely_splits(unnamed)
    by_default = likely if are_splits(likely, unnamed) else {}
    taken = by_default if find_splits is None else likely if find_splits else {}
    hints = SplitHints(
        tuple(sorted(set(likely.values()))),
        frozenset(taken.values()).difference(split for _, split, _ in found.values()),
        None if taken == by_default else find_splits,
    )
    members = sorted(
        ((file, split or taken.get(file.path, DEFAULT_SPLIT), source) for file, split, source in found.values()),
        key=lambda member: member[0],
    )
    for file, _, _ in members:
        skipped.pop(file.path, None)
    entries, mismatches = read_manifests(resolved, {file.path for file, _, _ in members})
    indexes = find_indexes([file.path for file, _, _ in members], resolved)
    return Listing(
        tuple(
            Shard(path, split, size, modified, i, entries.get(path), version, indexes=indexes.get(path, ()))
            for i, ((path, size, modified, version), split, _) in enumerate(members)
        ),
        tuple(map(Skipped._make, sorted(skipped.items()))),
        tuple(find_holes(((file.path, split, source) for file, split, source in members), aliases)),
        mismatches,
        resolved,
        hints,
        tuple((split, given) for split, given, _ in sources),
    )


def _named(inputs: Inputs) -> Iterator[tuple[str | None, str]]:
    """Each input with its split. Named inputs come first, so that they take a file that is matched twice."""
    groups = list(inputs.items()) if isinstance(inputs, Mapping) else [(None, inputs)]
    for split, paths in sorted(groups, key=lambda group: group[0] is None):
        for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
            yield None if split is None else check_split_name(split), os.fspath(path)


def _side_files(source: Source, rejects: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """The files that are not data, each with what it is."""
    for file in source.files:
        if file.path.startswith(rejects):
            yield file.path, "Shardwise output"
        elif reason := side_file_reason(source, file.path):
            yield file.path, reason
