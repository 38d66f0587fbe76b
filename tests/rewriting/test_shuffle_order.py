"""A seed and an input give one order, whatever the number of workers, and it is the order of the first release."""

import hashlib

import pytest

from shardwise import Config, pipelines
from shardwise.records import spans
from tests.support.records import example, framed

SHUFFLE = {"shuffle": True, "seed": 7}
SPLIT = {"split": {"train": 0.7, "eval": 0.3}}

# The command, its settings, and a digest of what the first release wrote with one worker.
CASES = {
    "plain": ("reshard", SHUFFLE, "bddd59a9b32730ef"),
    "split alone": ("reshard", SPLIT, "17d804480a591475"),
    "split": ("reshard", SHUFFLE | SPLIT, "89ddf3476727a804"),
    "dedupe": ("reshard", SHUFFLE | {"dedupe": True}, "f2b066c7af2f1358"),
    "rejects": ("normalize", SHUFFLE, "033adf44cbb4dba1"),
    "damage": ("reshard", SHUFFLE | {"skip_damaged": True}, "085de43a3dca32f6"),
}


def digest(folder, case, workers):
    """Of the shards written from one of 20 MB, which is read in several chunks."""
    command, settings, _ = CASES[case]
    rows = [row - 1 if row % 11 == 5 else row for row in range(2000)]
    records = [example(x=[row] * (1 if row % 13 else 2) + [0]) + example(blob=b"x" * 10_000) for row in rows]
    stored = bytearray(framed(records))
    for place in (50_000, 9_000_000) if case == "damage" else ():
        stored[place] ^= 1
    (folder / "shard").write_bytes(stored)
    config = Config(workers=workers, rewrite=settings, normalize={"rules": {"x": {"length": 2}}})
    manifest = getattr(pipelines, command)(folder / "shard", folder / "out", config)
    written = b"".join((folder / "out" / each.path).read_bytes() for each in manifest.shards)
    return hashlib.sha256(written).hexdigest()[:16]


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_the_order_is_the_same_for_any_number_of_workers(tmp_path, monkeypatch, case, workers):
    monkeypatch.setattr(spans, "MIN_STRIDE", 1 << 20)
    assert digest(tmp_path, case, workers) == CASES[case][2]
