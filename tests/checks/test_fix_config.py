"""One command mends everything that is safe to mend, and no sound or repairable record goes."""

import json
import random

import pytest

from shardwise import load_config, load_report
from tests.support.faults import FAULTS, write_planted
from tests.support.fixes import run_command, run_fix, write_fix
from tests.support.records import empty, example, framed, write_shards
from tests.support.rewrites import decoded, normalize, payloads, rejects
from tests.support.running import findings, selected, shardwise

SHARDS, ROWS = 6, 200
CITIES = ["Paris", "Rome", "Oslo"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_faults(seed):
    """Shards with six kinds of fault, which may meet in one record, and the records as they should be afterwards."""
    rng, shards, wanted = random.Random(seed), [], []
    user, other_name = rng.choice([("user_id", "userId"), ("Customer", "customer"), ("account", "acount")])
    label = rng.choice(["label", "target", "class"])
    renamed, whole, short, unlabelled = (rng.randrange(SHARDS) for _ in range(4))
    for shard in range(SHARDS):
        shards.append([])
        for _ in range(ROWS):
            sound = {user: f"u{rng.randrange(5000)}", "city": rng.choice(CITIES)}
            sound |= {"fare": rng.randrange(1, 100) + (shard != whole) * rng.randrange(4) / 4, label: rng.randrange(2)}
            sound["vector"] = [rng.randrange(99) / 8 for _ in range(8)]
            record = dict(sound)
            if shard == renamed:
                record[other_name] = record.pop(user)
            if shard == whole:
                record["fare"] = int(record["fare"])
            if rng.random() < 0.01:
                record["city"] = record["city"].lower() + " "
            beyond_repair = [shard == short and rng.random() < 0.05, shard == unlabelled and rng.random() < 0.2]
            beyond_repair.append(rng.random() < 0.005)
            if beyond_repair[0]:
                record["vector"] = record["vector"][:6]
            if beyond_repair[1]:
                del record[label]
            if beyond_repair[2]:
                record["vector"] = [float("nan"), *record["vector"][1:]]
            shards[-1].append(example(record))
            wanted += [] if any(beyond_repair) else [decoded(example(sound))]
    return shards, wanted


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 8))])
def test_one_command_mends_several_faults_at_once(tmp_path, monkeypatch, seed):
    shards, wanted = with_faults(seed)
    write_shards(tmp_path / "my data", *shards)
    ran = shardwise("audit", "my data", "--out", "audit", *["--no-samples"] * (seed % 2))
    assert (ran.status, ran.out.count("shardwise normalize")) == (1, 1)
    report = load_report("audit")
    assert report.fix_command in ran.out
    assert len(report.findings) == 6
    assert "rome" not in (tmp_path / "audit/fix.yaml").read_text().lower()
    monkeypatch.chdir(tmp_path / "audit")  # It names its inputs in full.
    out = run_command(report.fix_command, tmp_path / "audit")
    assert list(map(decoded, payloads(out))) == wanted
    assert findings(out) == []
    assert all(" check on " in note["reason"] for _, note in rejects(out))


def test_a_record_that_a_rule_repairs_is_not_rejected(tmp_path):
    old, new = [example(uid=1, x=1)] * 40, [example(user_id=1, x=1)] * 40
    data = write_shards(tmp_path / "data", new, new, old, [*new, example(x=2)])
    config = "normalize: {rules: {uid: {rename: user_id}}}"
    assert normalize(data, tmp_path / "out", "--reject", "presence-conflict", config=config).status == 1
    assert [decoded(payload) for payload, _ in rejects(tmp_path / "out")] == [{"x": [2]}]
    assert len(payloads(tmp_path / "out")) == 161 - 1


def test_a_misspelt_name_is_one_finding_whatever_the_flags(tmp_path):
    sound = [example(id=row, label=row % 2) for row in range(40)]
    shardwise("audit", write_shards(tmp_path / "sound", sound, sound), "--out", "audit", "--no-statistics")
    data = write_shards(tmp_path / "data", sound, sound, [example(id=row, lable=row % 2) for row in range(40)])
    for settings in ({}, {"schema": "audit/schema/schema.pbtxt", "baseline": "audit", "spec": "audit/feature_spec.py"}):
        assert [(each.code, each.severity) for each in findings(data, **settings)] == [("renamed-feature", "error")]


@pytest.mark.parametrize(
    "odd",
    [
        pytest.param({"x": float("nan")}, id="many NaNs"),
        pytest.param({"x": 2**24 + 1}, id="a cast that rounds"),
        pytest.param({"x": "n/a"}, id="many strings"),
        pytest.param({"weight": None}, id="no value"),
        pytest.param({"weight": None, "height": 1}, id="another word"),
    ],
)
@pytest.mark.slow
def test_a_fix_that_could_lose_sound_data_is_commented_out_with_its_reason(tmp_path, odd):
    usual = {"x": 0.5, "weight": 1, "y": 0.5}
    changed = {name: value for name, value in (usual | odd).items() if value is not None}
    shards = [[example(usual)] * 50] * 3 + [[example(changed)] * 50]
    path, command = write_fix(write_shards(tmp_path / "data", *shards), tmp_path)
    assert (command, load_config(path).normalize.rules, load_config(path).normalize.reject) == (None, {}, ())
    assert "Left out, because" in path.read_text()
    shards[0] = [example(usual | {"y": 1})] * 50  # With a safe step beside it, it is still not taken.
    out = run_fix(write_shards(tmp_path / "data", *shards), tmp_path)
    assert payloads(out)[50:] == [payload for shard in shards[1:] for payload in shard]


def test_a_few_strings_among_integers_are_not_dropped_unread(tmp_path):
    data = write_shards(tmp_path / "data", [example(code=26)] * 99 + [example(code="00026")])
    assert write_fix(data, tmp_path)[1] is None


def test_names_stay_text_in_the_config(tmp_path):
    names = ["it's: #odd", "two\nlines", "007", "- no", "é" * 200]
    data = write_shards(tmp_path / "data", [example(dict.fromkeys(names, 0.5))] * 9, [example(dict.fromkeys(names, 1))])
    assert set(load_config(write_fix(data, tmp_path)[0]).normalize.rules) == set(names)
    assert findings(run_fix(data, tmp_path), "type-conflict") == []


def test_no_command_is_printed_that_would_refuse_the_input(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=0.5)] * 9, [example(x=1)])
    (data / "part-2").write_bytes(
        framed([example(x=0.5)]) + random.Random(0).randbytes(9000) + framed([example(x=0.5)])
    )
    assert write_fix(data, tmp_path)[1] is None


def test_a_name_picks_out_one_feature(tmp_path):
    nan = float("nan")
    data = write_shards(tmp_path, [example({"a:b": nan, "c": 0.5}), example({"a:b": 0.5, "c": nan})])
    assert selected(data, "non-finite:a:b") == {("part-0", 0)}
    assert selected(data, "non-finite") == {("part-0", 0), ("part-0", 1)}


def test_a_fix_yaml_of_the_user_is_not_replaced(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=1)])
    assert shardwise("audit", data, "--out", "audit").status == 0
    (tmp_path / "audit/fix.yaml").write_text("workers: 1\n")
    assert "fix.yaml, which no audit wrote" in shardwise("audit", data, "--out", "audit").err


def test_a_clean_report_says_in_one_line_what_was_not_checked(tmp_path):
    ran = shardwise("audit", write_planted(tmp_path, FAULTS["a cut image"], set())[0], "--out", "audit")
    (line,) = [line for line in ran.out.splitlines() if line.startswith("Not checked")]
    assert "whether images and sounds decode (--decode)" in line
    assert "did not compare" not in ran.out
    assert json.loads((tmp_path / "audit/report.json").read_text())["safe_fix"] is None


@pytest.mark.parametrize("odd", [empty("bytes"), ["a", "b"]])
def test_a_rare_missing_or_second_value_is_not_dropped_unread(tmp_path, odd):
    data = write_shards(tmp_path / "data", [example(tag=odd if i == 7 else "a", n=i) for i in range(300)])
    path, command = write_fix(data, tmp_path)
    assert command is None
    assert "# - length-outlier:tag" in path.read_text()


def test_steps_of_the_wrong_width_are_not_called_records(tmp_path):
    records = [example({"n": i}, lists={"frames": [[0.5 * i] * (3 if i == 7 else 4)] * 10}) for i in range(300)]
    path, _ = write_fix(write_shards(tmp_path / "data", records), tmp_path)
    assert "drop the records that hold 10 steps." in path.read_text()


def test_a_renamed_label_is_not_counted_as_missing(tmp_path):
    def shard(name):
        return [example({name: i % 2} if i else {}, n=i) for i in range(100)]

    data = write_shards(tmp_path / "data", shard("label"), shard("label"), shard("Label"))
    assert [each.count for each in findings(data, "presence-conflict")] == [3]
    assert "\n    - presence-conflict:label" in write_fix(data, tmp_path)[0].read_text()


def test_a_few_lists_of_words_get_no_fix(tmp_path):
    data = write_shards(tmp_path / "data", [example(words=list("abcde")[: 2 + i % 2 * 3]) for i in range(40)])
    assert not findings(data, "length-outlier")


def test_the_few_whole_vectors_among_cut_ones_are_not_dropped_unread(tmp_path):
    records = [example(vector=[0.5 * i + 1] * (6 if i % 20 else 8)) for i in range(300)]
    path, command = write_fix(write_shards(tmp_path / "data", records), tmp_path)
    assert command is None
    assert "# - length-outlier:vector" in path.read_text()
