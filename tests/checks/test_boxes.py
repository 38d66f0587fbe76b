"""invalid-box"""

import math

import pytest

from tests.support.datasets import BOX, detections, places, tfds_detections, written
from tests.support.running import findings, report_of

CODE = "invalid-box"


def test_inverted_boxes_are_located(tmp_path):
    records = detections()
    for record in (records[17], records[90]):
        record[BOX + "ymin"], record[BOX + "ymax"] = record[BOX + "ymax"], record[BOX + "ymin"]
    [found] = findings(written(tmp_path, records))
    assert (found.code, found.severity, found.count, places(found)) == (CODE, "warning", 2, [17, 90])
    assert found.message.startswith("ymin is greater than ymax in 2 of 120 records")
    assert found.fix.startswith("fix.yaml will drop those records.")


def test_boxes_in_pixels_are_one_finding_for_the_writer(tmp_path):
    records = [
        {name: [24 * each for each in values] if BOX in name else values for name, values in record.items()}
        for record in detections()
    ]
    [found] = findings(written(tmp_path, records, shards=3))
    assert (found.count, "in pixels" in found.message, "--reject" in found.fix) == (120, True, False)


@pytest.mark.parametrize("layout", ["corners", "tfds", "steps"])
@pytest.mark.parametrize(
    ("box", "said"),
    [
        ([0.1, 0.9, 0.5, 0.2], "xmin is greater than xmax"),
        ([0.1, 0.3, 0.5, 0.3], "no width or no height"),
        ([-0.2, 0.1, 0.5, 0.5], "outside 0 to 1"),
        ([0.1, 0.1, 0.5, 3.5], "outside 0 to 1"),
        ([10.0, 20.0, 200.0, 300.0], "in pixels"),
        ([0.1, math.nan, 0.5, 0.5], "NaN or infinite"),
        ([0.0, 0.0, 0.0, 0.0], "all 0"),
    ],
)
def test_each_fault_is_one_finding_in_each_layout(tmp_path, layout, box, said):
    records, corners = [], ["ymin", "xmin", "ymax", "xmax"]
    for row in range(30):
        boxes = [[0.1, row / 100, 0.6, 0.7]] * (1 + row % 3) + [box] * (row == 22)
        lists = {corner: [each[place] for each in boxes] for place, corner in enumerate(corners)}
        records.append(
            {
                "corners": {BOX + corner: values for corner, values in lists.items()},
                "tfds": {"objects/bbox": [corner for each in boxes for corner in each]},
                "steps": {
                    "lists": {
                        f"region/bbox/{corner}": [[0.2 + (corner[2] == "a") / 2], values]
                        for corner, values in lists.items()
                    }
                },
            }[layout]
        )
    [found] = [each for each in findings(written(tmp_path, records)) if each.severity != "info"]
    assert (found.code, places(found), said in found.message) == (CODE, [22], True)


def test_a_record_with_several_faults_counts_once(tmp_path):
    records = tfds_detections(objects=[2])
    records[5]["objects/bbox"] = [0.9, 0.1, 0.2, 0.5, 0.1, 0.1, 0.1, 1.5]
    records[6]["objects/bbox"][3] = 1.5
    [found] = findings(written(tmp_path, records), CODE)
    assert found.count == 2
    assert "ymin is greater than ymax in 1 record and a coordinate is outside 0 to 1 in 1 record" in found.message


@pytest.mark.parametrize("padding", [0.0, -1.0])
def test_padding_is_no_fault(tmp_path, padding):
    records = [{"objects/bbox": (each["objects/bbox"] + [padding] * 12)[:16]} for each in tfds_detections()]
    assert findings(written(tmp_path, records), CODE) == []


def test_a_bare_bbox_is_checked_only_if_it_has_tfdss_layout(tmp_path):
    as_coco = [{"bbox": [300.0 + row, 200.0, 40.0, 30.0]} for row in range(40)]
    assert findings(written(tmp_path / "coco", as_coco), CODE) == []
    as_tfds = [{"bbox": [0.9 if row == 3 else 0.1, 0.1, 0.5, 0.5]} for row in range(40)]
    assert places(*findings(written(tmp_path / "tfds", as_tfds), CODE)) == [3]


def test_a_bare_bbox_that_is_given_up_on_is_named(tmp_path):
    report = report_of(written(tmp_path, [{"bbox": [0.9 if row % 2 else 0.1, 0.1, 0.5, 0.5]} for row in range(40)]))
    assert [entry.features for entry in report.not_compared if entry.code == CODE] == [("bbox",)]


def test_integer_corners_in_every_record_are_an_error(tmp_path):
    records = [
        {name: [int(24 * each) for each in values] if BOX in name else values for name, values in record.items()}
        for record in detections()
    ]
    [found] = findings(written(tmp_path, records))
    assert (found.code, found.severity, found.count, "int64" in found.message) == (CODE, "error", 120, True)


@pytest.mark.parametrize(("value", "rows"), [(math.nan, []), (1.2, []), (math.inf, [7]), (140.0, [7])])
def test_keypoints_are_scaled_as_boxes_are_and_may_be_unlabelled(tmp_path, value, rows):
    records = detections(objects=[1, 2])
    for axis in "xy":
        records[7][f"image/object/keypoint/{axis}"] = [value, *records[7]["image/object/keypoint/x"][1:]]
    assert [(found.code, places(found)) for found in findings(written(tmp_path, records))] == [(CODE, rows)] * len(rows)
