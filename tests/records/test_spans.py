"""A large shard that several workers read gives what a single read gives."""

import random

import pytest

from shardwise import Config, find_shards
from shardwise.config import Limits
from shardwise.pipelines import audit, reshard
from shardwise.records import spans
from shardwise.records.chunks import WHOLE
from shardwise.records.faults import Fault, merge_faults
from shardwise.records.source import read_chunks
from tests.support.reading import flipped
from tests.support.records import compressed, example, framed, header, write_shard

LIMITS = Limits(record_size=50_000)


def spans_of(shard, stride):
    walks = [spans.guess_walk(shard, start, stride, LIMITS) for start in range(0, shard.size, stride)]
    return list(spans.join_walks(shard, walks, stride, LIMITS))


def frames_and_faults(shard, parts):
    chunks = [chunk for span in parts for chunk in read_chunks(shard, LIMITS, 4096, span)]
    assert sum(chunk.stored_size for chunk in chunks) == shard.size
    return [frame for chunk in chunks for frame in chunk.frames.tolist()], merge_faults(c.faults for c in chunks)


def listed(folder, content):
    (folder / "shard").write_bytes(content)
    return find_shards(folder / "shard").shards[0]


def payload(rng):
    """Half of them hold framed records of their own, or a header that promises one."""
    inner = framed(rng.randbytes(rng.randrange(40)) for _ in range(rng.randrange(30)))
    return rng.choice([rng.randbytes(rng.randrange(300)), b"", inner, inner + header(rng.randrange(3000))])


def damaged(content, rng):
    at, length = rng.randrange(len(content)), rng.randrange(1, 2000)
    return rng.choice(
        [
            flipped(content, at),
            content[:at] + content[at + length :],
            content[:at] + bytes(length) + content[at + length :],
            content[:at] + header(rng.choice([length, 20 * length, 2**40])) + content[at:],
            content[: max(at, len(content) - length)],
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize("faults", [0, 1, 8])
@pytest.mark.exhaustive
def test_spans_hold_the_records_and_faults_of_a_single_read(tmp_path, faults):
    cuts = 0
    for seed in range(100):
        rng = random.Random(seed)
        content = framed(payload(rng) for _ in range(80))
        for _ in range(faults):
            content = damaged(content, rng)
        shard = listed(tmp_path, content)
        parts = spans_of(shard, rng.choice([200, 1000, 5000]))
        assert frames_and_faults(shard, parts) == frames_and_faults(shard, [WHOLE]), seed
        cuts += len(parts) - 1
    assert cuts > 300


def test_sound_guesses_are_not_walked_again(tmp_path, monkeypatch):
    shard = listed(tmp_path, framed(example(n=n) for n in range(1000)))
    walks = [spans.guess_walk(shard, start, 1000, LIMITS) for start in range(0, shard.size, 1000)]
    monkeypatch.delattr(spans, "_walk")
    assert len(list(spans.join_walks(shard, walks, 1000, LIMITS))) >= shard.size // 1000


@pytest.mark.parametrize("wrap", [lambda data: compressed(data, "gzip"), lambda data: b"PK\x03\x04" + data])
def test_a_compressed_or_foreign_file_is_one_span(tmp_path, wrap):
    rng = random.Random(0)
    assert spans_of(listed(tmp_path, wrap(framed(rng.randbytes(100) for _ in range(200)))), 1000) == [WHOLE]


def test_a_manifest_is_verified_across_spans(tmp_path):
    reshard(write_shard(tmp_path / "in", [example(n=n % 100) for n in range(1000)]), tmp_path / "out")
    (path,) = (tmp_path / "out/Split-all").iterdir()
    content, size = path.read_bytes(), len(framed([example(n=0)]))
    for stored, faults in [(content, set()), (content[size:] + content[:size], {Fault.UNLIKE_MANIFEST})]:
        path.write_bytes(stored)
        (shard,) = find_shards(tmp_path / "out").shards
        assert frames_and_faults(shard, spans_of(shard, 1000))[1].keys() == faults


@pytest.mark.slow
def test_jobs_give_the_same_results_from_spans(tmp_path, monkeypatch):
    monkeypatch.setattr(spans, "MIN_STRIDE", 1000)
    records = [example(n=0.5 if n == 1500 else n, inner=framed([example(n="text")] * 3)) for n in range(2000)]
    content = framed([*records, example(n=0)])
    (tmp_path / "data").mkdir()
    (tmp_path / "data/large").write_bytes(flipped(content, len(content) // 3)[:-5])
    write_shard(tmp_path / "data/small", records[:50])
    shards = find_shards(tmp_path / "data").shards
    assert (len(spans.strides_for(shards, 1)), len(spans.strides_for(shards, 3))) == (0, 1)

    def results(workers):
        config = Config(workers=workers, rewrite={"skip_damaged": True})
        report = audit(tmp_path / "data", tmp_path / f"audit-{workers}", config)
        manifest = reshard(tmp_path / "data", tmp_path / f"copy-{workers}", config)
        return report, (tmp_path / f"audit-{workers}/shards.jsonl").read_text(), manifest

    alone = results(1)
    assert {"type-conflict", "corrupt-record", "truncated-shard"} <= {found.code for found in alone[0].findings}
    assert results(3) == alone
