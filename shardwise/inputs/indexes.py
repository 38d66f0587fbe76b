"""Finds each shard's index file by its name: beside the shard, or in a folder of indexes near it."""

import glob
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from shardwise import storage
from shardwise.inputs.side_files import INDEX_SUFFIX
from shardwise.inputs.sources import Source

_SUFFIX = re.compile(INDEX_SUFFIX, re.IGNORECASE)
_WORD = r"(idxs?|index(es)?|indices)([_-]files)?"
_FOLDER = re.compile(rf"^{_WORD}([_-]|$)|[._-]{_WORD}$", re.IGNORECASE)  # What it leaves is the shards' folder's name.
_FOLDER_NAMES = ("index", "indexes", "indices", "idx", "idx_files", "{}_idx", "{}_index", "{}-idx", "{}-index")
_PROBES = 4  # The folders around which to look. If they have no index outside the input, nor are others likely to.
_GLANCE = 20  # The files of a folder that show whether it holds indexes.


class IndexFile(NamedTuple):
    path: str
    is_guess: bool  # Whether it could as well be that of a shard with the same name in another folder.


def find_indexes(shards: Sequence[str], sources: Sequence[Source]) -> dict[str, tuple[IndexFile, ...]]:
    """By the path of their shard. No file is read."""
    listed = (file.path for source in sources for file in source.files)
    paths = {path for path in chain(listed, _outside(shards, sources)) if path[-1] in "xX" and _SUFFIX.search(path)}
    if not paths:
        return {}
    by_place: dict[tuple[str, str], list[str]] = defaultdict(list)
    by_rough_place: dict[tuple[str, str], list[str]] = defaultdict(list)
    for shard in shards:
        folder, name = posixpath.split(shard)
        for stem in {name, posixpath.splitext(name)[0]}:
            by_place[folder, stem].append(shard)
            for shorter in _without_a_step(folder):
                by_rough_place[shorter, stem].append(shard)
    found = defaultdict(list)
    for path in sorted(paths.difference(shards)):
        folder, stem = posixpath.split(_SUFFIX.sub("", path))
        meant = _shards_folders(folder)
        exact = next(filter(None, (by_place.get((each, stem)) for each in (folder, *meant))), [])
        owners = exact or [shard for each in meant for shard in by_rough_place.get((each, stem), ())]
        owners = [shard for shard in owners if posixpath.basename(shard) == stem] or owners
        if len(set(owners)) == 1:
            found[owners[0]].append(IndexFile(path, not exact))
    return {shard: tuple(indexes) for shard, indexes in found.items()}


def _shards_folders(folder: str) -> list[str]:
    """The folders that one of indexes may be named after: `train` for `train_idx`, and for `index/train`."""
    steps = folder.split("/")
    return [
        "/".join([*steps[:at], *filter(None, [_FOLDER.sub("", steps[at])]), *steps[at + 1 :]])
        for at in range(len(steps))[:-3:-1]
        if _FOLDER.search(steps[at])
    ]


def _without_a_step(folder: str) -> set[str]:
    """So that `idx_files/a.idx` finds `train/a`, and `idx/train/a.idx` finds `records/train/a`."""
    steps = folder.split("/")
    return {"/".join(steps[:at] + steps[at + 1 :]) for at in range(len(steps))[-2:]}


def _outside(shards: Sequence[str], sources: Sequence[Source]) -> Iterator[str]:
    """Files that the inputs leave out and that may be indexes. In a store with none, it takes a few empty listings."""
    walked = tuple(f"{source.folder}/" for source in sources if source.pattern == "**")
    firsts = {shard.rpartition("/")[0]: shard for shard in reversed(shards)}
    folders = sorted(folder for folder in firsts if folder and not f"{folder}/".startswith(walked))
    if any(not storage.is_remote(folder) or _has_index_beside(firsts[folder]) for folder in folders[:_PROBES]):
        for folder in folders:
            yield from _matching(folder, "*[xX]")
    near = {
        f"{parent}/{pattern.format(name)}"
        for parent, name in map(posixpath.split, sorted(firsts)[:_PROBES])
        for pattern in _FOLDER_NAMES
        if name and not parent.endswith(":")  # A bucket has no siblings.
    }
    with ThreadPoolExecutor(8) as pool:
        yield from chain.from_iterable(pool.map(_in_folder, [each for each in near if not each.startswith(walked)]))


def _has_index_beside(shard: str) -> bool:
    folder, stem = posixpath.split(posixpath.splitext(shard)[0])
    return any(map(_SUFFIX.search, _matching(folder, f"{glob.escape(stem)}[._]*[xX]")))


def _matching(folder: str, pattern: str) -> Iterator[str]:
    with suppress(OSError):  # An access policy may cover only the input itself.
        yield from (file.path for file in storage.at(folder).glob(folder, pattern))


def _in_folder(folder: str) -> list[str]:
    with suppress(OSError):
        paths = (file.path for file in storage.at(folder).walk(folder))
        if any(map(_SUFFIX.search, first := list(islice(paths, _GLANCE)))):
            return [*first, *paths]
    return []
