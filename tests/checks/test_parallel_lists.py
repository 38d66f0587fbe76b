"""list-mismatch"""

import random

import pytest

from shardwise.checks.values import parallel_lists
from tests.support.datasets import BOX, CLASS, detections, episodes, places, sentences, tfds_detections, written
from tests.support.records import empty
from tests.support.running import findings, report_of

CODE = "list-mismatch"


def test_labels_fewer_than_boxes_are_one_error(tmp_path):
    records = detections(objects=[3, 2])
    for record in (records[50], records[101]):
        record |= {name: record[name][:1] for name in (CLASS + "label", CLASS + "text")}
    [found] = findings(written(tmp_path, records))
    assert (found.code, found.severity, found.count, places(found)) == (CODE, "error", 2, [50, 101])
    assert found.features == (CLASS + "label", CLASS + "text")
    assert "have fewer values than there are boxes in 2 of 120 records" in found.message


def test_one_short_corner_is_the_list_that_is_named(tmp_path):
    records = detections(objects=[2, 3])
    records[7][BOX + "xmin"].pop()
    [found] = findings(written(tmp_path, records))
    assert (found.features, places(found)) == ((BOX + "xmin",), [7])


def test_one_label_for_each_image_is_the_writers_to_mend(tmp_path):
    records = [record | {CLASS + "label": 1, CLASS + "text": "cat"} for record in detections(objects=[2, 3])]
    [found] = findings(written(tmp_path, records), CODE)
    assert (found.count, "--reject" in found.fix) == (120, False)


@pytest.mark.parametrize("emptied", [[CLASS + "label", CLASS + "text"], [BOX + "ymax"]])
def test_a_box_needs_its_corners_and_a_class(tmp_path, emptied):
    records = detections()
    records[9] = {name: values for name, values in records[9].items() if name not in emptied}
    [found] = findings(written(tmp_path, records), CODE)
    assert (list(found.features), places(found)) == (emptied, [9])


def test_classes_without_boxes_are_found(tmp_path):
    records = detections(objects=[0, 1, 2])
    records[4] = detections(1, objects=[0])[0] | {CLASS + "label": 1, CLASS + "text": "cat"}
    [found] = findings(written(tmp_path, records), CODE)
    assert (places(found), "more values than" in found.message) == ([4], True)


def test_what_real_writers_leave_out_is_no_fault(tmp_path):
    records = detections(objects=[0, 1, 1, 1, 1, 1, 1, 2])
    for row, record in enumerate(records):
        record["image/object/count"] = row % 3
        record |= {"image/object/difficult": empty("int64")} if row % 30 == 0 else {}
        record |= {CLASS + "label": empty("int64")} if row % 2 else {}
    unlabelled = [{name: values for name, values in each.items() if CLASS not in name} for each in detections(10)]
    inputs = {"train": written(tmp_path / "a", records), "test": written(tmp_path / "b", unlabelled)}
    assert findings(inputs, CODE) == []


def test_an_attribute_of_boxes_is_held_to_them_unless_it_is_empty(tmp_path):
    records = [
        record | {"image/object/mask": [0.5] * (6 + (row == 2))} for row, record in enumerate(detections(9, 0, [2]))
    ]
    records[4]["image/object/difficult"].pop()
    records[5]["image/object/difficult"] = empty("int64")
    [found] = findings(written(tmp_path, records), CODE)
    assert (found.severity, places(found)) == ("error", [4])


def test_a_list_that_only_the_data_ties_to_the_boxes_is_a_warning(tmp_path):
    records = detections(objects=[2, 3])
    del records[30]["image/object/keypoint/x"][-5:]
    [found] = findings(written(tmp_path, records), CODE)
    assert (found.severity, places(found), "5 values for each box" in found.message) == ("warning", [30], True)


@pytest.mark.parametrize(("name", "cut"), [("objects/label", 1), ("objects/area", 1), ("objects/bbox", 2)])
def test_tfds_objects_have_boxes_of_four(tmp_path, name, cut):
    records = tfds_detections(objects=[2, 3, 5])
    del records[11][name][-cut:]
    [found] = findings(written(tmp_path, records))
    assert (found.code, found.severity, found.features, places(found)) == (CODE, "error", (name,), [11])


@pytest.mark.parametrize("steps", [range(3, 12), [7]])
def test_an_episode_that_lacks_its_last_action_is_one_finding(tmp_path, steps):
    records = episodes(150, steps=steps)
    del records[41]["steps/action"][-7:]
    [found] = findings(written(tmp_path, records))
    assert (found.code, found.severity, found.features, places(found)) == (CODE, "error", ("steps/action",), [41])
    assert "7 values for each step" in found.message


def test_a_few_episodes_are_enough_for_the_convention(tmp_path):
    records = episodes(5)
    records[2]["steps/reward"].append(0.0)
    assert places(*findings(written(tmp_path, records), CODE)) == [2]


@pytest.mark.parametrize("shards", [1, 5])
def test_lists_of_any_name_are_found_by_evidence(tmp_path, shards):
    records = sentences()
    records[3]["tags"].append(1)
    records[20]["words"].append("more")
    [found] = findings(written(tmp_path, records, shards), CODE)
    assert (found.severity, found.features, found.count, places(found)) == ("warning", ("tags", "words"), 2, [3, 20])


def test_evidence_needs_no_list_with_one_value_an_item(tmp_path):
    sizes = random.Random(0).choices(range(1, 9), k=100)
    records = [{"quads": [0.5] * 4 * size, "joints": [1] * 34 * size} for size in sizes]
    records[60]["joints"] += [1] * 34
    assert places(*findings(written(tmp_path, records), CODE)) == [60]


def test_step_counts_of_feature_lists_are_compared(tmp_path):
    sizes = random.Random(0).choices(range(2, 30), k=100)
    records = [
        {
            "times": [1] * size,
            "lists": {"rgb": [[0.5] * 3] * size, "audio": [[1, 2]] * size, "title": ["a"] * (row % 5)},
        }
        for row, size in enumerate(sizes)
    ]
    records[77]["lists"]["audio"].pop()
    [found] = findings(written(tmp_path, records), CODE)
    assert (found.features, found.feature_lists, places(found)) == (("times",), ("audio", "rgb"), [77])
    assert found.message.startswith("The length of audio (feature list) does not match")


def test_lists_that_mostly_have_one_value_agree_only_by_chance(tmp_path):
    rng = random.Random(0)
    records = [{name: [1] * rng.choices([1, 2], [98, 2])[0] for name in "abcd"} for _ in range(2000)]
    assert findings(written(tmp_path, records), CODE) == []


def test_a_sparse_tensor_is_left_to_ragged_mismatch(tmp_path):
    records = [{"x_indices": list(range(1 + row % 5)), "x_values": [0.5] * (1 + row % 5)} for row in range(100)]
    records[8]["x_values"].append(0.5)
    assert [found.code for found in findings(written(tmp_path, records))] == ["ragged-mismatch"]


def test_ignoring_one_list_leaves_the_others_compared(tmp_path):
    records = episodes()
    records[1]["steps/reward"].pop()
    records[2]["steps/discount"].pop()
    assert places(*findings(written(tmp_path, records), CODE, checks={CODE: {"ignore": "*/reward"}})) == [2]


def test_lists_beyond_the_cap_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel_lists, "MAX_CANDIDATES", 2)
    records = [{name: [1] * (1 + row % 3) for name in "abc"} for row in range(30)]
    left_out = report_of(written(tmp_path, records)).not_compared
    assert [entry.features for entry in left_out if entry.code == CODE] == [("c",)]


def skipped(data):
    return {name for entry in report_of(data).not_compared if entry.code == CODE for name in entry.features}


@pytest.mark.parametrize("steps", [range(3, 12), [5]])
@pytest.mark.parametrize(("name", "cut"), [("steps/reward", 1), ("steps/action", 7)])
def test_a_list_that_is_one_step_short_in_every_episode_is_an_error(tmp_path, steps, name, cut):
    records = [each | {name: each[name][:-cut]} for each in episodes(60, steps=[n for n in steps if n != 7])]
    [found] = [each for each in findings(written(tmp_path, records)) if each.severity != "info"]
    assert (found.code, found.severity, found.features, found.count) == (CODE, "error", (name,), 60)


def test_one_is_crowd_for_many_boxes_is_an_error(tmp_path):
    records = [record | {"image/object/is_crowd": 0} for record in detections(objects=[2, 3])]
    [found] = findings(written(tmp_path, records), CODE)
    assert (found.severity, found.features, found.count) == ("error", ("image/object/is_crowd",), 120)


@pytest.mark.parametrize(("short", "is_reported", "is_dropped"), [(4, 1, 1), (6, 1, 0), (20, 1, 0), (60, 0, 0)])
def test_a_guess_drops_records_only_if_it_is_sure_and_is_never_given_up_in_silence(
    tmp_path, short, is_reported, is_dropped
):
    sizes = random.Random(0).choices(range(2, 20), k=200)
    records = [{"words": ["a"] * n, "tags": [1] * (n - (row % 100 < short))} for row, n in enumerate(sizes)]
    found = findings(written(tmp_path, records), CODE)
    assert [(each.severity, each.count) for each in found] == [("warning", 2 * short)] * is_reported
    assert sum(each.fix.startswith("fix.yaml will") for each in found) == is_dropped
    assert is_reported or "tags" in skipped(tmp_path)


def test_lists_that_vary_only_beyond_the_sample_are_named(tmp_path):
    records = [{name: [1] * (4 if row < 3300 else 1 + row % 9) for name in "ab"} for row in range(3400)]
    assert skipped(written(tmp_path, records)) == {"a", "b"}


@pytest.mark.parametrize("size", [2, 3, 5, 8, 19, 40, 300])
@pytest.mark.parametrize("counts", [[1, 2, 3], [4, 6], [5] * 150 + [4], range(1, 30)])
def test_healthy_boxes_and_episodes_of_any_size_have_no_finding_about_lengths(tmp_path, size, counts):
    made = [detections(size, objects=counts), tfds_detections(size, objects=counts), episodes(size, steps=counts)]
    for place, records in enumerate(made):
        found = findings(written(tmp_path / str(place), records, shards=min(size, 4)))
        assert [each.code for each in found if "length" in each.code or each.code == CODE] == []


@pytest.mark.parametrize("size", [2, 3, 5, 8, 19, 40, 300])
def test_healthy_tokens_of_any_size_have_no_warning(tmp_path, size):
    for seed in range(8):
        sizes = random.Random(seed).choices(range(3, 12), k=size)
        records = [{"words": [f"w{row}"] * n, "tags": list(range(n))} for row, n in enumerate(sizes)]
        found = findings(written(tmp_path / str(seed), records, shards=min(size, 1 + seed % 4)))
        assert [each.code for each in found if each.severity != "info"] == []
