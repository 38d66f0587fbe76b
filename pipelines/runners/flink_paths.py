"""Finds out whether a cluster's workers have the launcher's local files.

If they do not, nothing fails by itself: a history would be left on a worker's disk, and every night pass as the first.
"""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

import apache_beam as beam

from shardwise.errors import ShardwiseError

_LOOKS = 256  # Beam cannot address a worker, but so many elements all but surely reach each machine.
_FOLDERS = 100


@contextmanager
def witnesses(paths: Collection[str]) -> Iterator[dict[str, str]]:
    """For these local paths, or a sample of them, a file that a machine has only if it shares the path."""
    one_a_folder = {os.path.dirname(path) if os.path.isfile(path) else path: path for path in paths}
    sample = sorted(one_a_folder.values(), key=os.path.isfile)[:_FOLDERS]
    with ExitStack() as made:
        yield {path: _witness(path, made) for path in sample}


def look_for(pipeline: beam.Pipeline, witnessed: dict[str, str]) -> None:
    """Add steps that raise ShardwiseError on a worker that lacks a witness."""
    _ = pipeline | beam.Create(range(_LOOKS)) | "LookForLocalPaths" >> beam.Map(_look, witnessed)


def _witness(path: str, made: ExitStack) -> str:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    try:
        return made.enter_context(tempfile.NamedTemporaryFile(dir=path, prefix=".shardwise-")).name
    except OSError:  # It is a file, or a folder that is only read.
        return path


def _look(_: int, witnessed: dict[str, str]) -> None:
    for path, witness in witnessed.items():
        if not os.path.exists(witness):
            raise ShardwiseError(
                f"The cluster's workers do not share {path} with this machine."
                " Use an object store, or mount the folder at that path on every machine."
            )
