import random

import pytest

from shardwise.checks.values import value_planning
from shardwise.errors import ShardwiseError
from tests.support.fixes import run_fix, write_fix
from tests.support.records import example, write_shard
from tests.support.rewrites import decoded, payloads
from tests.support.running import findings, report_of, selected

CODE = "group-leakage"


def write(folder, **splits):
    for split, records in splits.items():
        for shard in range(2):
            write_shard(folder / "data" / split / f"{shard}.tfrec", [example(each) for each in records[shard::2]])
    return folder / "data"


def clips(speakers, key="speaker_id", each=6, **more):
    rng = random.Random(repr(speakers))
    return [
        {key: speaker, "sound": [rng.random() for _ in range(16)], "label": rng.randrange(3), **more}
        for speaker in speakers
        for _ in range(each)
    ]


@pytest.mark.parametrize("shared", [1, 4, 10])
@pytest.mark.parametrize("spelt", [int, "s{:03}".format])
def test_shared_groups_are_counted_and_their_training_records_named(tmp_path, shared, spelt):
    train, val = clips([*map(spelt, range(40))]), clips([*map(spelt, range(40 - shared, 50 - shared))])
    data = write(tmp_path, train=train, val=val)
    (found,) = findings(data, CODE)
    assert (found.severity, found.count, found.splits) == ("warning", 6 * shared, ("train", "val"))
    assert found.message.startswith(f"{shared} of its {50 - shared} groups ")
    leaking = {(f"{row % 2}.tfrec", row // 2) for row in range(6 * (40 - shared), 240)}
    assert selected(data, CODE) == leaking
    assert found.examples[0].record == min(leaking)[1]


def test_a_given_group_is_an_error_whatever_its_name(tmp_path):
    data = write(tmp_path, train=clips(range(30), "farm"), test=clips(range(29, 35), "farm"))
    assert not findings(data, CODE)
    assert [found.severity for found in findings(data, CODE, group="farm")] == ["error"]


def test_placeholders_name_nobody(tmp_path):
    assert not findings(write(tmp_path, train=clips([-1, *range(30)]), val=clips([-1, *range(30, 40)])), CODE)


@pytest.mark.parametrize(
    ("key", "in_train", "in_val", "reason"),
    [
        ("user_id", {"movie_id": 3}, {"movie_id": 4}, "interactions"),
        ("customer_id", {"date": "2024-03-01"}, {"date": "2024-04-01"}, "divided by date"),
        ("patient_id", {"timestamp": 1_700_000_000}, {"timestamp": 1_700_090_000}, "divided by timestamp"),
    ],
)
def test_sharing_by_design_is_no_finding_unless_the_group_is_given(tmp_path, key, in_train, in_val, reason):
    data = write(tmp_path, train=clips(range(30), key, **in_train), val=clips(range(20), key, 2, **in_val))
    report = report_of(data)
    assert CODE not in [found.code for found in report.findings]
    assert any(reason in each.reason for each in report.not_compared if each.code == CODE)
    assert [found.severity for found in findings(data, CODE, group=key)] == ["error"]


def test_a_label_may_name_the_group(tmp_path):
    train, val = ([each | {"label": each["speaker_id"] + 5} for each in clips(range(12), each=n)] for n in (8, 2))
    assert not findings(write(tmp_path, train=train, val=val), CODE)


def test_beyond_its_limit_it_estimates_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(value_planning, "GUESSED_GROUPS", 400)
    train = [{"user_id": user, "x": user / 7} for user in range(3000)]
    leaky = write(tmp_path / "leaky", train=train, val=[{"user_id": user, "x": 0.5} for user in range(2000, 4000)])
    (found,) = findings(leaky, CODE)
    assert 750 < int(found.message.split()[1].replace(",", "")) < 1250
    with pytest.raises(ShardwiseError, match="--group user_id"):
        selected(leaky, CODE)
    apart = write(tmp_path / "apart", train=train, val=[{"user_id": user, "x": 0.5} for user in range(3000, 3500)])
    assert any("only a sample" in each.reason for each in report_of(apart).not_compared if each.code == CODE)


@pytest.mark.parametrize(
    ("val", "risk"),
    [
        ([*clips(range(10)), {"sound": [0.5] * 16, "label": 1}], "would be rejected"),
        ([each | {"label": -1} for each in clips(range(10))], "a split has no labels"),
    ],
)
def test_an_unsafe_fix_is_commented_out(tmp_path, val, risk):
    path, _ = write_fix(write(tmp_path, train=clips(range(40)), test=val), tmp_path)
    assert risk in path.read_text()
    assert "# split_key: speaker_id" in path.read_text()


@pytest.mark.slow
def test_the_fix_keeps_every_record_and_the_shares_and_leaves_no_leak(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = clips(range(50))
    random.Random(0).shuffle(records)
    out = run_fix(write(tmp_path, train=records[:210], dev=records[210:270], test=records[270:]), tmp_path)
    speakers = {
        split: [decoded(each)["speaker_id"][0] for each in payloads(out, split)] for split in ("train", "dev", "test")
    }
    assert list(map(len, speakers.values())) == [210, 60, 30]
    assert sum(len(set(each)) for each in speakers.values()) == 50
    assert not [found for found in findings(out, group="speaker_id") if found.is_at_least("warning")]
