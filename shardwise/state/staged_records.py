"""Records from a user's pipeline, put into scratch shards so that they can be sampled and then read like any others."""

from collections.abc import Iterable, Sequence

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing, Shard
from shardwise.scanner.rewriting import frame
from shardwise.storage.spill import SpillFile


def split_folder(folder: str, split: str) -> str:
    return f"{folder}/Split-{split}"


def stage_record(record: object, file: SpillFile) -> list[str]:
    """Append the record. The first in a file gives that file's path."""
    if not isinstance(record, bytes):
        raise ShardwiseError(
            f"AuditRecords takes serialized records, as bytes, but got a {type(record).__name__}."
            " For a proto, call its SerializeToString()."
        )
    path, offset, _ = file.append(frame(record))
    return [] if offset else [path]


def list_staged(paths: Iterable[str], folder: str, splits: Sequence[str]) -> Listing:
    """Only these files, since a retried bundle may have left others. A split with no record gets an empty shard."""
    files, waiting = storage.at(folder), set(paths)
    found = []
    for split in splits:
        own = split_folder(folder, split)
        if not any(path.startswith(f"{own}/") for path in waiting):
            storage.write(f"{own}/empty", b"", durable=False)
            waiting.add(f"{own}/empty")
        found += [(file, split) for file in files.walk(own) if file.path in waiting]
    if len(found) < len(waiting):
        raise ShardwiseError(f"The workers do not share {folder}. Give AuditRecords a scratch= that they do.")
    shards = (
        Shard(file.path, split, file.size, file.modified, number, version=file.version)
        for number, (file, split) in enumerate(sorted(found))
    )
    return Listing(tuple(shards), given=((None, folder),))
