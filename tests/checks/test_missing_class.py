import random
from collections import Counter

import pytest

from tests.support.records import empty, example, write_shard
from tests.support.running import findings, read_report, report_of, shardwise

CODE = "missing-class"
FORMS = {
    "ids": lambda classes: classes[0],
    "whole floats": lambda classes: float(classes[0]),
    "names": lambda classes: f"kind {classes[0]}",
    "lists": lambda classes: [*classes, classes[0]],
    "multi-hot": lambda classes: [int(place in classes) for place in range(12)],
}


def write(folder, feature="label", **splits):
    rng = random.Random(0)
    for split, labels in splits.items():
        write_shard(folder / f"{split}.tfrecord", [example({feature: each, "x": rng.random()}) for each in labels])
    return folder


def drawn(classes, count):
    return random.Random(count).choices(classes, k=count)


@pytest.mark.parametrize("form", FORMS)
def test_the_table_counts_each_class_once_a_record_and_the_finding_names_the_gaps(tmp_path, form):
    rng, size = random.Random(1), 2 if form in ("lists", "multi-hot") else 1
    classes = {"train": [rng.sample(range(12), size) for _ in range(500)]}
    classes["val"] = [rng.sample(range(2, 12), size) for _ in range(250)]
    report = report_of(write(tmp_path, **{split: map(FORMS[form], each) for split, each in classes.items()}))
    (table,) = report.class_tables
    for split, records in classes.items():
        counted = {int(row.name[5:]) if row.name else row.id: row.records[split] for row in table.classes}
        assert +Counter(counted) == Counter(each for record in records for each in record)
    (found,) = (each for each in report.findings if each.code == CODE)
    assert found.severity == "warning"
    assert "val lacks 2 of the 12 classes (" in found.message


def test_rare_classes_are_a_note_until_too_many_are_missing(tmp_path):
    labels = drawn(range(3000), 7000)
    assert [
        each.severity for each in findings(write(tmp_path / "a", train=labels[:5600], val=labels[5600:]), CODE)
    ] == ["info"]
    labels.sort()
    report = report_of(write(tmp_path / "b", train=labels[:5600], val=labels[5600:]))
    assert [each.severity for each in report.findings if each.code == CODE] == ["warning"]
    assert len(report.class_tables[0].classes) == len(set(labels))


@pytest.mark.parametrize("placeholder", [-1, empty("int64")])
def test_an_unlabelled_split_lacks_nothing(tmp_path, placeholder):
    assert not findings(write(tmp_path, train=drawn(range(4), 300), test=[placeholder] * 100), CODE)


def test_minus_one_is_a_class_beside_one(tmp_path):
    (found,) = findings(write(tmp_path, train=drawn([-1, 1], 300), val=[1] * 100), CODE)
    assert "(-1)" in found.message


def test_a_quantity_has_no_classes(tmp_path):
    assert not report_of(write(tmp_path, "target", train=[n * 1.37 for n in range(200)], val=[0.5] * 50)).class_tables


@pytest.mark.parametrize("is_given", [True, False])
def test_classes_that_only_the_map_has(tmp_path, is_given):
    data = write(tmp_path / "data", train=drawn([0, 1, 3], 300))
    (path := tmp_path / ("names.txt" if is_given else "data/label.labels.txt")).write_text("cat\ndog\nhen\nfox\n")
    report = report_of(data, **{"label_map": str(path)} if is_given else {})
    (found,) = report.findings
    assert (found.code, found.severity) == (CODE, "warning")
    assert "1 of the 4 classes" in found.message
    assert "(2 'hen')" in found.message
    assert [row.name for row in report.class_tables[0].classes] == ["cat", "dog", "hen", "fox"]


def test_a_map_that_is_off_by_one_is_one_finding(tmp_path):
    (path := tmp_path / "names.txt").write_text("cat\ndog\nhen\n")
    data = write(tmp_path / "data", train=drawn([1, 2, 3], 300))
    assert [each.code for each in findings(data, label_map=str(path))] == ["label-mismatch"]


def test_ids_and_their_names_share_a_table(tmp_path):
    for split, count in (("train", 3), ("val", 2)):
        records = [{"label": n % count, "label_name": "abc"[n % count], "x": n / 7 + count} for n in range(120)]
        write_shard(tmp_path / f"{split}.tfrecord", list(map(example, records)))
    report = report_of(tmp_path)
    assert [(row.id, row.name) for table in report.class_tables for row in table.classes] == list(enumerate("abc"))
    assert [each.features for each in report.findings if each.code == CODE] == [("label", "label_name")]


@pytest.mark.slow
def test_an_audit_gives_one_finding_and_shows_names_only_with_samples(tmp_path):
    names = [f"<i>secret{number}" for number in range(30)]
    data = write(tmp_path / "data", train=drawn(names[:28], 1500), val=drawn(names[8:], 700))
    for flags in ([], ["--no-samples"]):
        shardwise("audit", data, "--out", out := tmp_path / f"out{len(flags)}", *flags)
        report, page = read_report(out), (out / "report.html").read_text()
        assert [each["code"] for each in report["findings"]] == [CODE]
        assert report["class_tables"][0]["class_counts"] == {"train": 28, "val": 22}
        assert page.count('<td class="warning">none') == (0 if flags else 10)
        assert "<i>secret" not in page
        assert ("secret" in page + str(report) + (out / "fix.yaml").read_text()) != bool(flags)
