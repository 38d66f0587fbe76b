"""Containers other than TFRecord: which source reads a file, and how such a source's records become chunks.

A source is a module with `read_chunks(shard, file, limits, chunk_size)`, and a line in `_SOURCES`. It is imported only
when a file starts with its signature. One that has its records as separate payloads passes them to `chunks_of`.
"""

import importlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.records.chunks import Chunk
from shardwise.records.compression import Compression
from shardwise.records.faults import Fault, Faults, Incidents, merge_faults
from shardwise.records.frames import FRAME, FRAMING_SIZE
from shardwise.records.shard_file import ShardFile
from shardwise.records.tally import Location, Tally
from shardwise.scanner.rewriting import frame

ChunkReader: TypeAlias = Callable[[Shard, ShardFile, Limits, int], Iterator[Chunk]]

_SOURCES = {
    b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f": "shardwise.records.array_record",
}


def source_for(head: bytes) -> ChunkReader | None:
    """The source of a file that starts with these bytes, or None if it should be read as a TFRecord."""
    for signature, module in _SOURCES.items():
        if head.startswith(signature):
            source: ChunkReader = importlib.import_module(module).read_chunks
            return source
    return None


class ContainerDamage(NamedTuple):
    """A fault at a byte of the file. Lost records still use up their indexes, so that later records keep theirs."""

    fault: Fault
    position: int
    skipped: int = 0
    records: int = 0
    detail: str = ""


class Payloads(Protocol):
    """A container's records in order, with the damage among them. Only a failure to read raises, as an OSError."""

    @property
    def file(self) -> ShardFile:
        """What is being read. It is at its end once the records are."""

    def __iter__(self) -> Iterator[bytes | ContainerDamage]: ...


def chunks_of(shard: Shard, compression: Compression, payloads: Payloads, chunk_size: int) -> Iterator[Chunk]:
    """A record's offset is the one that it would have in an uncompressed TFRecord file."""
    framed: list[bytes] = []
    indexes: list[int] = []
    faults: Faults = {}
    index = records = offset = size = reported = 0

    def chunk(is_last: bool) -> Chunk:
        sizes = np.fromiter(map(len, framed), np.int64, len(framed))
        frames = np.empty(len(framed), FRAME)
        frames["index"], frames["offset"] = indexes, offset + sizes.cumsum() - sizes
        frames["length"] = sizes - FRAMING_SIZE
        window = np.frombuffer(bytearray().join(framed), np.uint8)
        stored = (shard.size if is_last else payloads.file.position) - reported
        return Chunk(
            shard, compression, window, offset, frames, faults, stored, not offset, records if is_last else None
        )

    for item in _until_failure(payloads):
        if isinstance(item, ContainerDamage):
            found = Incidents.at(Location(shard.path, index, item.position), item.detail, item.skipped)
            faults = {item.fault: found} if item.fault is Fault.CHANGED else merge_faults([faults, {item.fault: found}])
            index += item.records
            continue
        if size >= chunk_size:
            yield chunk(is_last=False)
            framed, indexes, faults, offset, size, reported = [], [], {}, offset + size, 0, payloads.file.position
        framed.append(frame(item))
        indexes.append(index)
        index, records, size = index + 1, records + 1, size + len(item) + FRAMING_SIZE
    if not faults.keys() & {Fault.UNREADABLE, Fault.CHANGED}:
        faults = {**faults, **unlike_manifest(shard, records, payloads.file.crc32c)}
    yield chunk(is_last=True)


def unlike_manifest(shard: Shard, records: int, crc32c: int) -> Faults:
    """A fault if a file that was read to its end is not what its manifest says."""
    entry, found = shard.manifest_entry, (records, shard.size, crc32c)
    if entry is None or entry[:3] == found:
        return {}
    what = ("number of records", "size", "checksum")
    first = next(name for name, listed, real in zip(what, entry[:3], found, strict=True) if listed != real)
    return {Fault.UNLIKE_MANIFEST: Incidents(Tally(1), detail=f"another {first}")}


def _until_failure(payloads: Payloads) -> Iterable[bytes | ContainerDamage]:
    try:
        yield from payloads
        if payloads.file.has_changed():
            yield ContainerDamage(
                Fault.CHANGED, payloads.file.position, detail="changed or vanished after it was listed"
            )
    except OSError as error:
        yield ContainerDamage(Fault.UNREADABLE, payloads.file.position, detail=error.strerror or str(error))
