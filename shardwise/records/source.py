"""The TFRecord source: reads a shard as chunks of intact records. Bad content and read errors never raise.

A sound shard is read once. The first chunk that shows damage is dropped, since the read may be at fault and not the
file, and from that chunk on every byte is read twice. So reading starts afresh at most once.
A file with the signature of another container is handed to its own source; see containers.py.
"""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.records import file_types
from shardwise.records.chunks import WHOLE, Chunk, Span, locate
from shardwise.records.compression import Compression, Inflated, detect_compression
from shardwise.records.containers import ChunkReader, source_for, unlike_manifest
from shardwise.records.faults import READ_TWICE, Fault, Faults, Incidents
from shardwise.records.frames import FRAME, FRAMING_SIZE, ends_of
from shardwise.records.shard_file import Checkpoint, ShardFile, TwiceReadFile
from shardwise.records.tally import Location, Tally
from shardwise.scanner import native

CHUNK_SIZE = 8 << 20

_CAUSES = [Fault[name] for name in native.GAP_CAUSES]
_NOT_READ = (Fault.UNREADABLE, Fault.CHANGED)

_HEAD_SIZE = 1 << 14
_SIGNATURE_SIZE = 512
_READ_SIZE = 1 << 20
_UNKNOWN_END = 2**63


def read_chunks(
    shard: Shard, limits: Limits, chunk_size: int = CHUNK_SIZE, span: Span = WHOLE
) -> Generator[Chunk, None, None]:
    """The span's chunks in order. Each is about `chunk_size` uncompressed bytes, or one record if that is larger."""
    if shard.table is not None:
        from shardwise.records.table_source import read_table

        yield from read_table(shard, shard.table, limits, chunk_size)
        return
    with closing(ShardFile(shard, Checkpoint(span.start, span.crc32c))) as file:
        reread = yield from _ShardReader(shard, span, file, limits, chunk_size).chunks()
    if reread:
        with closing(TwiceReadFile(shard, reread.start, reread.checkpoints)) as file:
            yield from _ShardReader(shard, span, file, limits, chunk_size).chunks(reread)


class _Reread(NamedTuple):
    """How far a first read got before it met damage."""

    reached: Location  # Just after the last record that was passed on.
    records: int
    reported: int  # The stored bytes that chunks have accounted for.
    is_first: bool
    at: Location  # The damage.
    start: Checkpoint  # Where to read from again.
    checkpoints: list[Checkpoint]
    trusted: int  # Stored bytes whose records were passed on, and that nothing but the manifest can have checked.


class _ShardReader:
    def __init__(self, shard: Shard, span: Span, file: ShardFile, limits: Limits, chunk_size: int) -> None:
        self._span = span
        self._shard = shard
        self._file = file
        self._limits = limits
        self._chunk_size = chunk_size
        self._compression: Compression = "none"
        self._stream: ShardFile | Inflated = file
        self._failure: OSError | None = None
        self._head = b""
        self._records = 0
        self._checkpoints = [file.checkpoint]
        self._reached = Location(shard.path, span.indexes, span.start)  # Just after the last sound record.
        self._before_break = self._reached  # The same, up to the first fault of a compressed stream.

    def chunks(self, reread: _Reread | None = None) -> Generator[Chunk, None, _Reread | None]:
        """A first read stops before any damage, and returns where to read again. A second read continues from there."""
        span = self._span
        if not span.start and not self._file.position and (source := self._open()):
            yield from source(self._shard, self._file, self._limits, self._chunk_size)
            return None
        reported, is_first = span.start, True
        if reread:
            self._skip_to(reread)
            reported, is_first = reread.reported, reread.is_first
        offset = self._reached.offset
        stored_end = span.end or self._shard.size
        end = stored_end if self._compression == "none" else _UNKNOWN_END
        framer = native.Framer(self._reached.record, offset, end, self._limits.record_size)
        rest: NDArray[np.uint8] = np.empty(0, np.uint8)
        spare: NDArray[np.uint8] | None = None
        wanted = _SIGNATURE_SIZE
        while True:
            # The margin keeps the copying of `rest` linear when one forged length follows another.
            size = max(self._chunk_size, wanted + wanted // 4)
            window, is_last = self._fill(rest, size, end - offset, spare)
            if not offset and not self._head:
                self._head = window[:_SIGNATURE_SIZE].tobytes()
                if self._is_foreign():
                    window, is_last = window[:1], True
            packed_frames, packed_gaps, consumed, wanted = framer.scan(window, is_last)
            frames = np.frombuffer(packed_frames, FRAME)
            before = self._reached
            self._advance(frames)
            position = stored_end if is_last else self._file.position
            chunk = Chunk(
                self._shard,
                self._compression,
                window[:consumed] if len(frames) else np.empty(0, np.uint8),
                offset,
                frames,
                {**self._gap_faults(np.frombuffer(packed_gaps, native.GAP)), **self._join_faults(frames)},
                position - reported,
                is_first,
                self._records if is_last else None,
                span,
                framer.damage_end,
                self._bad_reads(reread),
            )
            if is_last:
                faults = self._verified(self._closing_faults(dict(chunk.faults)))
                chunk = replace(chunk, faults={**faults, **self._read_faults(faults, reread)})
            if not reread:
                self._checkpoints.append(self._file.checkpoint)
                if self._needs_reread(chunk, offset + consumed):
                    return self._plan_reread(chunk, before, reported)
            yield chunk
            if is_last:
                return None
            rest, offset, reported, is_first = window[consumed:], offset + consumed, position, False
            # No chunk refers to a window that held no record. After a forged length it may be a gigabyte.
            spare = None if len(frames) else window

    def _needs_reread(self, chunk: Chunk, end: int) -> bool:
        if chunk.faults.keys() & READ_TWICE:
            return True
        if chunk.span_records is not None:
            ends_early = self._file.checkpoint.is_end and self._file.left > 0
            return ends_early and not chunk.faults.keys() & _NOT_READ
        # A gap is reported only when it ends, which may be many chunks later.
        return self._reached.offset < end or (isinstance(self._stream, Inflated) and self._stream.fault is not None)

    def _plan_reread(self, chunk: Chunk, reached: Location, reported: int) -> _Reread:
        places = [at for fault in chunk.faults.keys() & READ_TWICE for at in chunk.faults[fault].tally.first]
        start, trusted = self._checkpoints[0], 0
        if self._compression == "none" and chunk.faults.keys() == {Fault.UNLIKE_MANIFEST}:
            trusted = reported
        elif self._compression == "none":
            start = max(checkpoint for checkpoint in self._checkpoints if checkpoint.position <= reached.offset)
        records, at = self._records - len(chunk.frames), min(places, default=self._reached)
        return _Reread(reached, records, reported, chunk.is_first, at, start, self._checkpoints, trusted)

    def _skip_to(self, reread: _Reread) -> None:
        """Pass over the bytes whose records the first read has given."""
        self._reached = self._before_break = reread.reached
        self._records = reread.records
        left = reread.reached.offset - reread.start.position
        try:
            while left and not self._failure and (data := self._stream.read(min(left, _READ_SIZE))):
                left -= len(data)
        except OSError as error:
            self._failure = error

    def _bad_reads(self, reread: _Reread | None) -> Tally:
        if reread and isinstance(self._file, TwiceReadFile) and self._file.bad_reads:
            return Tally.merge([self._span.bad_reads, Tally(self._file.bad_reads, (reread.at,))])
        return self._span.bad_reads

    def _read_faults(self, faults: Faults, reread: _Reread | None) -> Faults:
        if faults.keys() & _NOT_READ:
            return {}
        if reread and isinstance(self._file, TwiceReadFile) and 0 < (self._file.differs_by or 0) <= reread.trusted:
            return {Fault.UNREADABLE: Incidents.at(reread.at, "two reads gave different records")}
        found = self._bad_reads(reread)
        return {Fault.BAD_READ: Incidents(found)} if found.total else {}

    def _open(self) -> ChunkReader | None:
        """Returns the file's own source, if it is in another container."""
        try:
            head = self._file.peek(_HEAD_SIZE)
            if not native.is_header(head) and (source := source_for(head)):
                return source
            self._compression = detect_compression(head)
        except OSError as error:
            self._failure = error
        if self._compression != "none":
            self._stream = Inflated(self._file, self._compression)
        return None

    def _fill(
        self, rest: NDArray[np.uint8], size: int, remaining: int, spare: NDArray[np.uint8] | None
    ) -> tuple[NDArray[np.uint8], bool]:
        """A window that starts with `rest`, and whether it is the last. Only bytes that arrive take up memory."""
        room = min(size, remaining)
        window = spare if spare is not None and len(spare) == room else np.empty(room, np.uint8)
        filled = len(rest)
        window[:filled] = rest
        try:
            while not self._failure and filled < len(window):
                data = self._stream.read(min(len(window) - filled, _READ_SIZE))
                if not data:
                    break
                window[filled : filled + len(data)] = np.frombuffer(data, np.uint8)
                filled += len(data)
        except OSError as error:
            self._failure = error
        return window[:filled], filled < size or filled == remaining

    def _is_foreign(self) -> bool:
        return not native.is_header(self._head) and file_types.by_signature(self._head) is not None

    def _advance(self, frames: NDArray[np.void]) -> None:
        self._records += len(frames)
        self._reached = self._after(frames) or self._reached
        if isinstance(self._stream, Inflated) and self._stream.fault:
            frames = frames[ends_of(frames) <= self._stream.fault_offset]
        self._before_break = self._after(frames) or self._before_break

    def _after(self, frames: NDArray[np.void]) -> Location | None:
        if not len(frames):
            return None
        index, offset, length = frames[-1].tolist()
        return Location(self._shard.path, index + 1, offset + length + FRAMING_SIZE)

    def _gap_faults(self, gaps: NDArray[np.void]) -> Faults:
        if not len(gaps):
            return {}
        by_fault = {fault: gaps[gaps["cause"] == cause] for cause, fault in enumerate(_CAUSES)}
        return {
            fault: Incidents(locate(self._shard.path, found), int(found["length"].sum()))
            for fault, found in by_fault.items()
            if len(found)
        }

    def _join_faults(self, frames: NDArray[np.void]) -> Faults:
        if not isinstance(self._stream, Inflated) or not self._stream.join:
            return {}
        fault, stop = self._stream.join
        missed = frames[ends_of(frames) > stop]
        return {fault: Incidents(locate(self._shard.path, missed))} if len(missed) else {}

    def _closing_faults(self, faults: dict[Fault, Incidents]) -> Faults:
        """The last chunk's faults. An early end is reported only as its underlying cause."""
        try:
            if not self._failure and self._file.has_changed():
                return {Fault.CHANGED: Incidents.at(self._reached, "changed or vanished after it was listed")}
        except OSError as error:
            self._failure = error
        if self._failure:
            faults.pop(Fault.CUT_SHORT, None)
            reason = self._failure.strerror or str(self._failure)
            return faults | {Fault.UNREADABLE: Incidents.at(self._reached, reason)}

        # With no record and no sound header, the only gap is the one from the first byte to the last.
        headless = self._head and not self._records and not native.is_header(self._head)
        if headless and all(gap.tally.first[0].offset == 0 for gap in faults.values()):
            seems = file_types.by_signature(self._head) or file_types.by_appearance(self._head)
            if seems:
                inside = "" if self._compression == "none" else f" (inside {self._compression})"
                return {Fault.FOREIGN: Incidents.at(self._reached, seems + inside)}

        if isinstance(self._stream, Inflated) and self._stream.fault:
            lost = faults.pop(Fault.CUT_SHORT, Incidents(Tally())).skipped
            return faults | {self._stream.fault: Incidents.at(self._before_break, self._stream.detail, lost)}
        return faults

    def _verified(self, faults: Faults) -> Faults:
        """The faults, and one more if the file was read to its end and is not what its manifest says."""
        if self._span.end or faults.keys() & _NOT_READ:
            return faults
        return {**faults, **unlike_manifest(self._shard, self._span.records + self._records, self._file.crc32c)}
