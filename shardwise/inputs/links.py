"""The other names that symbolic links give a local path within an input."""

import os
from collections.abc import Iterator
from contextlib import suppress

from shardwise import storage
from shardwise.inputs.sources import Source


def names_within(source: Source, path: str) -> Iterator[str]:
    """The path itself, and each path below the source's folder that leads to the same place. It need not exist."""
    yield path
    if source.pattern is None or storage.is_remote(source.folder) or storage.is_remote(path):
        return
    real = os.path.realpath(path)
    for entrance in (source.folder, *_links_in(source)):
        target = os.path.realpath(entrance)
        if os.path.commonpath([target, real]) == target:
            yield os.path.normpath(os.path.join(entrance, os.path.relpath(real, target)))


def _links_in(source: Source) -> Iterator[str]:
    """The links in the folders that hold its files, and in those above them. One may lead to a folder that is empty."""
    folders = {source.folder}
    for file in source.files:
        folder = os.path.dirname(file.path)
        while folder not in folders and len(folder) > len(source.folder):
            folders.add(folder)
            folder = os.path.dirname(folder)
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            yield from (entry.path for entry in entries if entry.is_symlink() and not os.path.isfile(entry.path))
