"""audit --state reads only what is new, and gives the report of a full audit."""

import os
import random

import pytest

from shardwise import Config, ShardwiseError
from shardwise.pipelines import audit
from tests.support.oracles import assert_statistics_agree, load_statistics
from tests.support.records import example, write_shard

PER_RUN = {"shards_read", "shards_reused"}


def write(path, rng):
    """Nearly half of the shards have a fault that shows only beside the others, or are cut short."""
    fault = rng.choice(["scaled", "retyped", "lacking", "cut", *[None] * 5])
    records = [
        example(
            {} if fault == "lacking" else {"label": rng.randint(0, 1)},
            fare=rng.lognormvariate(2, 0.5) * (1000 if fault == "scaled" else 1),
            city=rng.choice(["Lyon", "Oslo", "Pune"]),
            stops=[0.5 if fault == "retyped" else 1] * rng.randint(1, 3),
        )
        for _ in range(60)
    ]
    write_shard(path, records)
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:-5])
    return path


@pytest.fixture
def table(tmp_path):
    rng = random.Random(0)
    for day in range(3):
        for part in range(2):
            write(tmp_path / f"data/day={day}/part-{part}", rng)
    return tmp_path / "data"


def run(table, **settings):
    return audit(table, table.parent / "out", Config(state=table.parent / "state", workers=1, **settings))


def counts(report):
    return report.shards_read, report.shards_reused


@pytest.mark.slow
def test_random_changes_always_give_the_report_of_a_full_audit(tmp_path, table):
    rng, reused, codes = random.Random(3), 0, set()
    for step in range(6):
        paths = sorted(table.rglob("part-*"))
        for _ in range(rng.randint(1, 3)):
            write(table / f"day={rng.randint(0, 6)}/part-{rng.randint(0, 2)}", rng)
        if step % 2:
            rng.choice(paths).unlink()
        report, full = run(table), audit(table, tmp_path / "full", Config(workers=1))
        assert report.model_dump(exclude=PER_RUN) == full.model_dump(exclude=PER_RUN)
        for name in ("shards.jsonl", "schema/schema.pbtxt", "feature_spec.py"):
            assert (tmp_path / "out" / name).read_text() == (tmp_path / "full" / name).read_text()
        assert_statistics_agree(load_statistics(tmp_path / "out"), load_statistics(tmp_path / "full"))
        reused += report.shards_reused
        codes |= {finding.code for finding in report.findings}
    assert (reused > 15, len(codes & {"shard-outlier", "type-conflict", "presence-conflict"}) > 1) == (True, True)


def test_only_new_shards_and_the_group_of_a_changed_one_are_read(tmp_path, table):
    assert counts(run(table)) == (6, 0)
    write(table / "day=3/part-0", random.Random(1))
    assert counts(run(table)) == (1, 6)
    before = (path := table / "day=1/part-0").stat()
    path.write_bytes(path.read_bytes().replace(b"Lyon", b"Nice"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "state/mine.txt").write_text("")
    report = run(table)
    assert (counts(report), "corrupt-record" in {found.code for found in report.findings}) == ((2, 5), True)
    assert len(list((tmp_path / "state").iterdir())) == 2 * 4 + 1


@pytest.mark.parametrize(("pattern", "kept"), [("*.state", 400), ("*.json", 30)])
@pytest.mark.slow
def test_damaged_state_is_rebuilt_with_a_note(tmp_path, table, pattern, kept):
    first = run(table)
    path = min((tmp_path / "state").glob(pattern))
    path.write_bytes(path.read_bytes()[:kept])
    report = run(table)
    assert (counts(report), report.findings, "rebuilt" in report.notes[0]) == ((2, 4), first.findings, True)
    assert counts(run(table)) == (0, 6)


@pytest.mark.parametrize(
    ("settings", "said"),
    [({"rules": {"cheap": "fare < 9"}}, "other settings"), ({"duplicates": {"enabled": True}}, "--duplicates")],
)
@pytest.mark.slow
def test_a_full_read_says_why(table, settings, said):
    run(table, statistics={"enabled": False})
    report = run(table, statistics={"enabled": False}, **settings)
    assert (counts(report), said in report.notes[0]) == ((6, 0), True)


def test_a_shard_that_could_not_be_read_is_tried_again(table):
    (table / "day=4").mkdir()
    (table / "day=4/link").symlink_to("nowhere")
    run(table, statistics={"enabled": False})
    assert counts(run(table, statistics={"enabled": False})) == (1, 6)


def test_state_is_never_kept_among_the_data(tmp_path, table):
    with pytest.raises(ShardwiseError, match="inside the input"):
        audit(table, tmp_path / "out", Config(state=table / "state"))
