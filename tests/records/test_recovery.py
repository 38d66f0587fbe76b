"""Damaged shards: no sound record is lost, no damaged one is accepted, and the damage is located."""

import gzip
import itertools
import random
import struct
import zlib

import pytest
import tensorflow as tf

from shardwise.records.faults import Fault
from shardwise.scanner import native
from tests.support.reading import flipped, places, read_bytes
from tests.support.records import compressed, example, framed, header, write_shard
from tests.support.running import findings, names, profiles

COMPRESSIONS = ("none", "gzip", "zlib")
TF_NAMES = {"none": "", "gzip": "GZIP", "zlib": "ZLIB"}
RECORDS = [example(id=number, text=f"record {number:03d}") for number in range(100)]
SIZE = len(framed(RECORDS[:1]))
WHOLE = framed(RECORDS)


def records_in(path):
    return sum(shard.records for shard in profiles(path))


def test_a_flipped_payload_byte_costs_one_record(tmp_path):
    write_shard(tmp_path / "a", RECORDS)
    (tmp_path / "b").write_bytes(flipped(WHOLE, 7 * SIZE + 20))
    [found] = findings(tmp_path, "corrupt-record")
    assert (found.code, names(found.shards), places(found)) == ("corrupt-record", ["b"], [(7, 7 * SIZE)])
    assert records_in(tmp_path) == 199


@pytest.mark.parametrize("record", [0, 7, 99])
def test_reading_resumes_after_a_flip_anywhere_in_a_header(tmp_path, record):
    for byte in range(12):
        read = read_bytes(tmp_path, flipped(WHOLE, record * SIZE + byte, 0x40))
        assert read.payloads == RECORDS[:record] + RECORDS[record + 1 :]
        [found] = findings(tmp_path)
        assert (found.code, places(found)) == ("corrupt-record", [(record, record * SIZE)])
        assert f"Skipped {SIZE} bytes" in found.message


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_a_writer_that_was_never_closed(tmp_path, compression):
    content = WHOLE[: 60 * SIZE + 20]
    if compression != "none":
        deflater = zlib.compressobj(wbits=31 if compression == "gzip" else 15)
        content = deflater.compress(content) + deflater.flush(zlib.Z_SYNC_FLUSH)
    assert read_bytes(tmp_path, content).payloads == RECORDS[:60]
    [found] = findings(tmp_path)
    assert (found.code, places(found)) == ("truncated-shard", [(60, 60 * SIZE)])
    assert "Salvaged 60 whole records, and skipped 20 bytes" in found.message


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gzip.tfrecord", gzip.compress(WHOLE)),
        ("zlib.gz", zlib.compress(WHOLE)),
        ("plain.gz", WHOLE),
        ("joined.gz", gzip.compress(WHOLE[: 9 * SIZE]) + gzip.compress(WHOLE[9 * SIZE :]) + gzip.compress(b"")),
        ("joined-inside-records.gz", b"".join(gzip.compress(WHOLE[at : at + 7]) for at in range(0, len(WHOLE), 7))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_decides_the_compression(tmp_path, name, content):
    assert read_bytes(tmp_path, content, name=name).payloads == RECORDS
    assert findings(tmp_path) == []


def damaged(rng, content):
    """The content after a few flips, cuts and splices, and for each byte where it was before, or None if it is new."""
    data, origins = bytearray(content), list(range(len(content)))
    for _ in range(rng.randint(1, 3)):
        if not data:
            break
        at, size = rng.randrange(len(data)), rng.choice([1, 4, 12, 16, 32, 64, rng.randint(1, 300)])
        source = rng.randrange(len(data))
        removed, added = rng.choice(
            [
                (1, bytes([data[at] ^ 1 << rng.randrange(8)])),
                (size, b""),
                (len(data) if rng.random() < 0.3 else size, b""),
                (0, rng.randbytes(size)),
                (size, bytes(size)),
                (rng.choice([0, size]), data[source : source + size]),
            ]
        )
        data[at : at + removed], origins[at : at + removed] = added, [None] * len(added)
    return bytes(data), origins


def inflatable(content, compression):
    """What Python's own zlib makes of the first stream, byte by byte, before it fails."""
    inflater, output = zlib.decompressobj(31 if compression == "gzip" else 15), b""
    try:
        for at in range(len(content)):
            output += inflater.decompress(content[at : at + 1])
    except zlib.error:
        pass
    return output


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_flips_cuts_and_splices_anywhere(tmp_path, compression):
    for seed in range(1000 if compression == "none" else 300):
        rng = random.Random(seed)
        sizes = [rng.choice([0, 15, 47, rng.randrange(200)]) for _ in range(rng.randint(1, 12))]
        payloads = [bytes([65 + number, *rng.choices(b"\0abc", k=size)]) for number, size in enumerate(sizes)]
        bounds = list(itertools.pairwise([0, *itertools.accumulate(len(payload) + 16 for payload in payloads)]))
        plain = framed(payloads)
        original = gzip.compress(plain, mtime=0) if compression == "gzip" else compressed(plain, compression)
        content, origins = damaged(rng, original)

        read = read_bytes(tmp_path, content)
        assert read == read_bytes(tmp_path, content, rng.choice([1, 13, 64, 700])), seed
        assert set(read.payloads) <= set(payloads), seed
        assert read.offsets == sorted(set(read.offsets)), seed
        if content == bytes(4):  # The very bytes of an empty partition from Hadoop.
            assert read.compression == "snappy"
        elif compression == "none":
            for start, end in bounds:
                at = origins.index(start) if start in origins else None
                if at is not None and origins[at : at + end - start] == list(range(start, end)):
                    assert at in read.offsets, seed
            skipped = sum(found.skipped for found in read.faults.values())
            assert Fault.FOREIGN in read.faults or len(framed(read.payloads)) + skipped == len(content), seed
        else:
            output = inflatable(content, compression)
            whole = sum(output[:end] == plain[:end] for _, end in bounds)
            assert read.payloads[:whole] == payloads[:whole], seed
            assert read.faults or read.payloads == payloads or not content, seed


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_reads_what_tensorflow_writes(tmp_path, compression):
    rng = random.Random(0)
    payloads = [rng.randbytes(size) for size in (0, 1, 300, 3_000_000, 0, 70_000)]
    with tf.io.TFRecordWriter(str(tmp_path / "written"), TF_NAMES[compression]) as writer:
        for payload in payloads:
            writer.write(payload)
    for chunk_size in (1, 1 << 23):
        read = read_bytes(tmp_path, (tmp_path / "written").read_bytes(), chunk_size)
        assert (read.payloads, read.faults, read.compression) == (payloads, {}, compression)


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_whatever_stops_tensorflow_is_a_fault_and_nothing_it_reads_is_lost(tmp_path, compression):
    original = gzip.compress(WHOLE, mtime=0) if compression == "gzip" else compressed(WHOLE, compression)
    for seed in range(40):
        read = read_bytes(tmp_path, damaged(random.Random(seed), original)[0])
        theirs = []
        try:
            for payload in tf.compat.v1.io.tf_record_iterator(str(tmp_path / "shard"), TF_NAMES[compression]):
                theirs.append(payload)
        except tf.errors.DataLossError:
            assert read.faults, seed
        assert read.payloads[: len(theirs)] == theirs, seed


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize(
    ("length", "fault"),
    [
        (2**64 - 1, Fault.TOO_LONG),
        (2**60, Fault.TOO_LONG),
        (2**30, Fault.OVERRUN),
        (5, Fault.BAD_PAYLOAD),
        (3 * SIZE - 4, Fault.BAD_PAYLOAD),  # It ends exactly where a later record starts.
    ],
)
def test_a_forged_header_hides_no_record(tmp_path, compression, length, fault):
    read = read_bytes(tmp_path, compressed(WHOLE[:SIZE] + header(length) + WHOLE[SIZE:], compression), 64)
    assert read.payloads == RECORDS
    assert {found: incidents.skipped for found, incidents in read.faults.items()} == {fault: 12}


def test_many_forged_headers_that_each_claim_the_rest(tmp_path):
    """Checksumming each claim afresh would be 240 GB of work."""
    count = 200_000
    read = read_bytes(tmp_path, b"".join(header(12 * (count - i)) for i in range(count)) + WHOLE)
    assert read.payloads == RECORDS
    assert read.faults[Fault.BAD_PAYLOAD].tally.total == count


def test_recovery_does_not_depend_on_where_windows_fall():
    """Found by fuzzing: a window's end made the scanner forget that it was inside a payload that had failed."""
    inner = flipped(framed([framed([b"nested"]) + b"pad"]), -1)
    stream = header(len(inner) - 10) + inner + framed([b"last"])
    whole = native.Framer(0, 0, len(stream), 1000).scan(stream, True)
    for cut in range(len(stream)):
        framer = native.Framer(0, 0, len(stream), 1000)
        frames, gaps, consumed, _ = framer.scan(stream[:cut], False)
        more_frames, more_gaps, _, _ = framer.scan(stream[consumed:], True)
        assert (frames + more_frames, gaps + more_gaps) == whole[:2], cut


@pytest.mark.parametrize("at", [0, 5 * SIZE, len(WHOLE)])
def test_a_hole_of_zeros(tmp_path, at):
    assert read_bytes(tmp_path, WHOLE[:at] + bytes(100_003) + WHOLE[at:], 4096).payloads == RECORDS
    [found] = findings(tmp_path)
    assert (found.code, places(found)) == ("corrupt-record", [(at // SIZE, at)])
    assert "Skipped 100,003 bytes" in found.message


def test_framing_inside_a_damaged_payload_is_not_taken_for_records_while_the_length_holds(tmp_path):
    content = framed([b"first", b"<" + framed([b"inner"]) + b">", b"last"])
    assert read_bytes(tmp_path, flipped(content, 21 + 12)).payloads == [b"first", b"last"]
    # The stated ambiguity: with the length gone, nothing tells the inner record from a real one.
    assert read_bytes(tmp_path, flipped(content, 21)).payloads == [b"first", b"inner", b"last"]


@pytest.mark.parametrize("start", [b"\x1f\x8b", b"\x1f\x8b\x08", b"\x78\x9c", b"\x78\x01", b"\x78\xda", b"\x08\x1d"])
def test_a_first_length_that_looks_like_a_compression_header(tmp_path, start):
    payloads = [bytes(struct.unpack("<I", start.ljust(4, b"\0"))[0]), b"second"]
    read = read_bytes(tmp_path, framed(payloads))
    assert (read.payloads, read.faults, read.compression) == (payloads, {}, "none")
    read = read_bytes(tmp_path, flipped(framed(payloads), 9))
    assert (read.payloads, list(read.faults), read.compression) == ([b"second"], [Fault.BAD_HEADER], "none")


@pytest.mark.parametrize(("compression", "trailer"), [("gzip", 8), ("zlib", 4)])
def test_a_missing_or_wrong_trailer_is_a_finding_and_costs_no_record(tmp_path, compression, trailer):
    content = compressed(WHOLE, compression)
    cases = [(content[:-size], "truncated-shard") for size in range(1, trailer + 1)]
    cases += [(flipped(content, -size), "corrupt-record") for size in range(1, trailer + 1)]
    for changed, code in [*cases, (content + b"trailing text", "corrupt-record")]:
        assert read_bytes(tmp_path, changed).payloads == RECORDS
        assert [(found.code, places(found)) for found in findings(tmp_path)] == [(code, [(100, len(WHOLE))])]


def test_a_damaged_gzip_member_is_located_and_the_next_is_read(tmp_path):
    first, second = gzip.compress(framed(RECORDS[:40])), gzip.compress(framed(RECORDS[40:]))
    assert read_bytes(tmp_path, flipped(first, -6) + second).payloads == RECORDS
    assert [places(found) for found in findings(tmp_path)] == [[(40, 40 * SIZE)]]


@pytest.mark.parametrize("level", [0, 6])
def test_a_gzip_member_that_was_cut_gives_no_record_twice(tmp_path, level):
    first, second = (gzip.compress(framed(part), level, mtime=0) for part in (RECORDS[:20], RECORDS[20:]))
    for cut in range(len(first) // 2, len(first), 7):
        read = read_bytes(tmp_path, first[:cut] + second)
        assert read.faults, cut
        assert len(set(read.payloads)) == len(read.payloads), cut
        # The stated limit: the next member is lost if it passes for the rest of the first right to the file's end.
        assert read.payloads[-80:] == RECORDS[20:] or Fault.STREAM_CUT in read.faults, cut
