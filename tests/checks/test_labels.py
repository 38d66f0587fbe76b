"""label-mismatch, and label maps"""

import pytest

from shardwise import ShardwiseError
from tests.support.datasets import ANIMALS, CLASS, detections, places, tfds_detections, written
from tests.support.running import findings, report_of

CODE = "label-mismatch"
PBTXT = "".join(f"item {{\n  id: {number}\n  name: '{name}'\n}}\n\n" for number, name in enumerate(ANIMALS, 1))
WITH_DISPLAY_NAMES = "\ufeff# Saved on Windows\r\n" + "".join(
    f'item: {{ name: "/m/0{number}", id: {number}, display_name: "{name}"\r\n'
    "  frequency: FREQUENT keypoints { id: 0 label: 'nose' } ancestor_ids: [1, 2] }\r\n"
    for number, name in enumerate(ANIMALS, 1)
)


def saved(path, text):
    path.write_bytes(text.encode())
    return str(path)


def with_class(records, row, number, name):
    records[row] = detections(1, objects=[1])[0] | {CLASS + "label": number, CLASS + "text": name}
    return records


@pytest.mark.parametrize(
    ("number", "name", "said"),
    [
        (2, "dOg", "id 2 is called 'dOg', and elsewhere 'dog'"),
        (2, "dgo", "id 2 is called 'dgo', and elsewhere 'dog'"),
        (2, "cat", "id 2 is called 'cat', and elsewhere 'dog'"),
        (0, "cat", "'cat' has id 0, and elsewhere 1"),
    ],
)
def test_an_id_and_a_name_that_go_otherwise_elsewhere_are_one_warning(tmp_path, number, name, said):
    [found] = findings(written(tmp_path, with_class(detections(), 33, number, name)))
    assert (found.code, found.severity, found.count, places(found)) == (CODE, "warning", 1, [33])
    assert said in found.message


def test_a_shard_that_was_written_with_another_map_is_named(tmp_path):
    records = detections(400)
    for record in records[300:]:
        record[CLASS + "label"] = [number - 1 for number in record[CLASS + "label"]]
    [found] = findings(written(tmp_path, records, shards=4), CODE)
    assert (found.count, found.shards) == (100, (str(tmp_path / "part-3"),))


@pytest.mark.parametrize(("ids", "names"), [("label", "label_name"), ("product/category_id", "product/category_name")])
def test_other_names_for_the_pair_are_known(tmp_path, ids, names):
    records = [{ids: row % 5, names: ANIMALS[row % 5]} for row in range(100)]
    records[61][names] = "owl"
    [found] = findings(written(tmp_path, records), CODE, samples=False)
    assert (places(found), "owl" in found.message) == ([61], False)


def test_coarse_ids_and_shared_names_are_no_fault(tmp_path):
    coarse = [{"label": row % 2, "label_name": f"kind {row % 2}.{row % 7 * (row % 11)}"} for row in range(300)]
    assert findings(written(tmp_path / "coarse", coarse), CODE) == []
    shared = [{"label": row % 3, "label_name": ["crane", "owl", "crane"][row % 3]} for row in range(300)]
    assert findings(written(tmp_path / "shared", shared), CODE) == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("label_map.pbtxt", PBTXT),
        ("label_map.txt", PBTXT),
        ("coco.pbtxt", WITH_DISPLAY_NAMES),
        ("classes.txt", "\r\n".join(ANIMALS)),
        ("labels.txt", "\n".join(["background", *ANIMALS, ""])),
        ("labels.txt", "".join(f"{number}:{name}\n" for number, name in enumerate(ANIMALS, 1))),
    ],
)
def test_records_are_held_to_a_map_as_users_save_it(tmp_path, file, text):
    label_map = saved(tmp_path / file, text)
    assert findings(written(tmp_path / "sound", detections()), label_map=label_map) == []
    records = with_class(with_class(with_class(detections(), 3, 2, "dOg"), 40, 9, "cat"), 41, 3, "cat")
    [found] = findings(written(tmp_path / "broken", records), CODE, label_map=label_map)
    assert (found.code, found.severity, found.count, places(found)) == (CODE, "error", 3, [3, 40, 41])
    for said in ("'dOg', which the map lacks (it has 'dog')", "the id is 9", "'cat' has id 3, and in the map 1"):
        assert said in found.message
    assert found.fix.startswith("fix.yaml will give them the usual spelling and drop those records.")


def test_names_alone_are_held_to_the_map(tmp_path):
    records = with_class(detections(), 8, 1, "cow")
    records = [{name: values for name, values in record.items() if name != CLASS + "label"} for record in records]
    assert places(*findings(written(tmp_path / "data", records), label_map=saved(tmp_path / "m.pbtxt", PBTXT))) == [8]


def test_tfds_labels_start_at_0_and_may_be_unlabelled(tmp_path):
    records = tfds_detections(objects=[1])
    records[2]["objects/label"], records[70]["objects/label"] = [-1], [5]
    label_map = saved(tmp_path / "objects-label.labels.txt", "\n".join(ANIMALS) + "\n")
    [found] = findings(written(tmp_path / "data", records), CODE, label_map=label_map)
    assert (found.features, places(found)) == (("objects/label",), [70])


def test_a_file_that_tfds_named_is_for_its_own_feature(tmp_path):
    records = [{"label": 50 + row, "head/pose": 2 if row == 6 else row % 2} for row in range(20)]
    label_map = saved(tmp_path / "head-pose.labels.txt", "left\nright\n")
    [found] = findings(written(tmp_path / "data", records), CODE, label_map=label_map)
    assert (found.features, places(found)) == (("head/pose",), [6])


def test_a_map_that_fits_no_feature_is_an_error(tmp_path):
    [found] = findings(written(tmp_path / "data", [{"x": 1}]), CODE, label_map=saved(tmp_path / "m.pbtxt", PBTXT))
    assert (found.severity, "fits no feature" in found.message) == ("error", True)


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("m.pbtxt", "item { id: 1 name: cat }", "cannot be parsed: 1:"),
        ("m.pbtxt", "item { name: 'cat' }", "needs an id and a name in item 1"),
        ("m.pbtxt", "feature { name: 'a schema' }", "has no classes"),
        ("labels.txt", "\n", "has no classes"),
        ("m.json", '{"cat": 1}', "one name on each line"),
    ],
)
def test_a_bad_map_is_refused_with_the_cause(tmp_path, file, text, said):
    with pytest.raises(ShardwiseError, match=said):
        findings(written(tmp_path / "data", detections(3)), label_map=saved(tmp_path / file, text))


def test_a_map_beside_the_shards_is_pointed_out_unless_it_is_given(tmp_path):
    written(tmp_path, detections(3))
    label_map = saved(tmp_path / "label_map.pbtxt", PBTXT)
    saved(tmp_path / "schema.pbtxt", "")
    [note] = [note for note in report_of(tmp_path).notes if "label map" in note]
    assert note.endswith(f"label_map.pbtxt looks like a label map. To use it, add --label-map {label_map}")
    assert not [note for note in report_of(tmp_path, label_map=label_map).notes if "label map" in note]


@pytest.mark.parametrize(("name", "is_refused"), [("owl", True), ("background", False)])
def test_id_0_of_a_detection_map_is_for_the_background(tmp_path, name, is_refused):
    label_map = saved(tmp_path / "m.pbtxt", f"item {{ id: 0 name: '{name}' }}\n{PBTXT}")
    found = findings(written(tmp_path / "data", detections()), CODE, label_map=label_map)
    assert [(each.severity, each.count, "id 0" in each.message) for each in found] == [("error", 0, True)] * is_refused


def test_no_record_is_blamed_where_the_wrong_names_are_about_as_many(tmp_path):
    records = [{"label": row % 5, "label_name": ANIMALS[row % 5 - (row % 11 < 5)]} for row in range(300)]
    [found] = findings(written(tmp_path, records), CODE)
    assert (found.severity, found.count, "--label-map" in found.fix) == ("warning", 0, True)


def test_the_last_sound_records_of_a_misnamed_class_are_not_blamed(tmp_path):
    pairs = [(0, "cat")] * 200 + [(1, "cat")] * 95 + [(1, "dog")] * 5
    [found] = findings(written(tmp_path, [{"label": number, "label_name": name} for number, name in pairs]), CODE)
    assert (found.count, places(found)[0], found.fix.startswith("fix.yaml will")) == (95, 200, False)
