"""Images, sounds and raw buffers: whether they decode, fit what their records declare, and are like the rest."""

import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from shardwise import load_manifest
from shardwise.checks.values.content import rule
from shardwise.config import Limits
from shardwise.inputs import find_shards
from shardwise.records.batch import read_batches
from tests.support.datasets import places, written
from tests.support.fixes import run_fix, write_fix
from tests.support.media import encoded, exif, image, sound, tensor
from tests.support.running import findings, report_of, selected, shardwise
from tests.support.specs import run_module

RNG = np.random.default_rng(0)
ODD = (7, 133)
NO_REPEATS = {"checks": {"duplicate-records": {"severity": "off"}}}  # The odd records are copies of each other.


def photos(count=200, **options):
    declared = {"photo/format": "jpeg", "photo/height": 14, "photo/width": 20, "photo/channels": 3}
    return [{"photo/encoded": image(RNG, **options), **declared} for _ in range(count)]


def volumes(count=200, dtype=np.float32):
    return [
        {"scan/encoded": RNG.normal(0, 9, (4, 6, 5)).astype(dtype).tobytes(), "scan/shape": [4, 6, 5]}
        for _ in range(count)
    ]


def others(name, make, count=200):
    return [{name: make()} for _ in range(count)]


def with_changes(records, change, rows=ODD):
    return [record | change if row in rows else record for row, record in enumerate(records)]


FAULTS = {
    "a cut JPEG": (photos, {"photo/encoded": image(RNG)[:-90]}, "undecodable-content", "cut short"),
    "an empty value": (photos, {"photo/encoded": b""}, "undecodable-content", "an empty value"),
    "a TIFF": (photos, {"photo/encoded": image(RNG, "TIFF")}, "undecodable-content", "TIFF"),
    "an error page": (photos, {"photo/encoded": "<html>404</html>"}, "undecodable-content", "text"),
    "24-bit sound": (
        lambda: others("clip", lambda: sound(RNG)),
        {"clip": sound(RNG, width=3)},
        "undecodable-content",
        "16-bit",
    ),
    "a cut tensor": (
        lambda: others("x", lambda: tensor(RNG)),
        {"x": tensor(RNG)[:-8]},
        "undecodable-content",
        "cut short",
    ),
    "another format": (photos, {"photo/encoded": image(RNG, "PNG")}, "content-mismatch", "JPEG where the value is PNG"),
    "another size": (photos, {"photo/height": 15}, "content-mismatch", "another size"),
    "a rotated photo": (photos, {"photo/encoded": image(RNG, size=(14, 20), exif=exif(6))}, "content-mismatch", "EXIF"),
    "other channels": (photos, {"photo/encoded": image(RNG, mode="L")}, "content-mismatch", "3 channels where"),
    "another dtype": (volumes, volumes(1, np.float64)[0], "content-mismatch", "scan/shape x 4 bytes"),
    "CMYK": (lambda: others("x", lambda: image(RNG)), {"x": image(RNG, mode="CMYK")}, "content-outlier", "CMYK"),
    "another rate": (
        lambda: others("x", lambda: sound(RNG)),
        {"x": sound(RNG, rate=8000)},
        "content-outlier",
        "8,000 Hz",
    ),
    "a short buffer": (lambda: others("x", lambda: RNG.bytes(96)), {"x": RNG.bytes(80)}, "content-outlier", "96 bytes"),
}


@pytest.mark.parametrize("case", FAULTS)
@pytest.mark.slow
def test_a_fault_gives_one_located_finding_and_its_fix_removes_those_records(tmp_path, monkeypatch, case):
    monkeypatch.chdir(tmp_path)
    make, change, code, said = FAULTS[case]
    assert findings(written(tmp_path / "sound", make())) == []
    [found] = findings(written(tmp_path / "data", with_changes(make(), change)), **NO_REPEATS)
    assert (found.code, places(found), said in found.message) == (code, list(ODD), True), found.message
    is_damaged = code == "undecodable-content" and case not in ("a TIFF", "24-bit sound")
    assert (write_fix(tmp_path / "data", tmp_path, **NO_REPEATS)[1] is not None) == is_damaged
    out = run_fix(tmp_path / "data", tmp_path, uncomment=not is_damaged, **NO_REPEATS)
    assert (findings(out), load_manifest(out).records_written) == ([], 198)


def test_one_error_page_in_many_records_is_one_finding_and_hides_no_real_copy(tmp_path):
    records = with_changes(photos(), {"photo/encoded": "<html>404</html>"}, rows=range(3, 200, 8))
    assert [found.code for found in findings(written(tmp_path / "pages", records))] == ["undecodable-content"]
    records[5] = records[4]
    codes = [found.code for found in findings(written(tmp_path / "copy", records))]
    assert codes == ["undecodable-content", "duplicate-records"]


def test_frames_in_a_feature_list_are_checked(tmp_path):
    records = [{"lists": {"frames": [image(RNG) for _ in range(3)]}} for _ in range(30)]
    records[11]["lists"]["frames"][2] = image(RNG)[:-90]
    [found] = findings(written(tmp_path, records))
    assert (found.code, found.feature_lists, places(found)) == ("undecodable-content", ("frames",), [11])


def test_a_format_that_no_value_has_is_one_finding(tmp_path):
    records = [record | {"photo/encoded": RNG.bytes(14 * 20 * 3)} for record in photos(40)]
    [found] = findings(written(tmp_path, records))
    assert (found.code, found.count, "raw bytes" in found.message) == ("content-mismatch", 40, True)


def test_raw_sizes_that_differ_between_shards_are_a_warning(tmp_path):
    records = others("x", lambda: RNG.bytes(96), 90) + others("x", lambda: RNG.bytes(192), 30)
    [found] = findings(written(tmp_path, records, shards=4))
    assert (found.code, found.severity, found.shard_count) == ("content-outlier", "warning", 1)


@pytest.mark.parametrize(
    "record",
    [
        lambda: {"image": image(RNG, size=RNG.integers(8, 30, 2)), "height": int(RNG.integers(150, 200)), "width": 60},
        lambda: {"image/encoded": image(RNG), "mask": image(RNG, "PNG") if RNG.random() < 0.3 else b""},
        lambda: {"payload": RNG.bytes(int(RNG.integers(20, 200))), "digest": RNG.bytes(16)},
        lambda: {"image": f"photos/{RNG.integers(10**6)}.jpg"},
    ],
    ids=["a height of something else", "placeholders", "opaque bytes", "file names"],
)
def test_what_owners_train_on_happily_gets_no_warning(tmp_path, record):
    assert [
        found for found in findings(written(tmp_path, [record() for _ in range(120)], 3)) if found.severity != "info"
    ] == []


def test_decoding_finds_damage_inside_compressed_data(tmp_path):
    whole = image(RNG, "PNG")
    data = written(
        tmp_path, with_changes(others("x", lambda: image(RNG, "PNG")), {"x": whole[:60] + bytes(9) + whole[69:]})
    )
    assert findings(data, **NO_REPEATS) == []
    [found] = findings(data, decode=True)
    assert (found.code, places(found), "will drop" in found.fix) == ("undecodable-content", list(ODD), True)


def test_a_value_too_large_to_decode_is_named(tmp_path):
    records = with_changes(
        others("x", lambda: image(RNG, size=RNG.integers(8, 30, 2))), {"x": image(RNG, size=(300, 300))}
    )
    [found] = findings(written(tmp_path, records), decode=True, limits={"decoded_size": 100_000})
    assert (found.severity, places(found), "limits.decoded_size" in found.message) == ("warning", list(ODD), True)


def test_decoding_counts_the_pixel_values_of_masks(tmp_path):
    def mask(classes):
        return encoded(Image.fromarray(RNG.choice(np.array(classes, np.uint8), (8, 8))))

    data = written(tmp_path, with_changes(others("gt", lambda: mask([0, 1])), {"gt": mask([0, 1, 255])}, [41]))
    [found] = findings(data, decode=True)
    assert (found.code, places(found), "255" in found.message) == ("content-outlier", [41], True)
    assert "255" not in findings(data, decode=True, samples=False)[0].message


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_spec_reshapes_a_buffer_and_marks_its_dtype_as_a_guess(tmp_path, dtype):
    records = volumes(30, dtype)
    data = written(tmp_path, records)
    assert f"likely {dtype.__name__} (a guess)" in report_of(data).features["scan/encoded"].content
    source = shardwise("spec", data).out
    module = run_module(source)
    first = module["decode"](next(iter(module["dataset"]().unbatch())))["scan/encoded"].numpy()
    assert ("guess" in source, first.shape, first.tobytes()) == (True, (4, 6, 5), records[0]["scan/encoded"])


def reasons(data, **settings):
    return " ".join(entry.reason for entry in report_of(data, **settings).not_compared if "content" in entry.code)


@pytest.mark.parametrize("name", ["image/encoded", "x"])
@pytest.mark.parametrize("junk", [lambda: "<html>404</html>", lambda: RNG.bytes(int(RNG.integers(50, 500)))])
def test_junk_in_most_values_is_still_an_error(tmp_path, name, junk):
    [found] = findings(written(tmp_path, others(name, junk, 90) + others(name, lambda: image(RNG), 10)))
    assert (found.code, found.severity, found.count) == ("undecodable-content", "error", 90)


def test_images_among_raw_pixels_are_the_odd_ones(tmp_path):
    [found] = findings(written(tmp_path, with_changes(others("image", lambda: RNG.bytes(840)), {"image": image(RNG)})))
    assert (found.code, places(found)) == ("content-conflict", list(ODD))


def test_a_cut_image_does_not_hide_another_format(tmp_path):
    records = with_changes(others("x", lambda: image(RNG)), {"x": image(RNG, "PNG")[:-30]})
    found = findings(written(tmp_path, with_changes(records, {"x": image(RNG, "PNG")}, [9])))
    assert [(each.code, places(each)) for each in found] == [
        ("undecodable-content", list(ODD)),
        ("content-conflict", [9]),
    ]


@pytest.mark.parametrize(
    ("record", "said"),
    [
        (lambda: {"x": image(RNG) if RNG.random() < 0.3 else b""}, "placeholders"),
        (lambda: {"image/encoded": f"/9j/{RNG.integers(10**9)}"}, "no value is an image"),
        (lambda: {"clip": b"fLaC" + RNG.bytes(int(RNG.integers(50, 500)))}, "not looked into"),
        (lambda: {"x": image(RNG), "height": 170, "width": 60}, "do not fit height and width"),
        (lambda: {"x": tensor(RNG, (int(RNG.integers(1, 5)), 4))}, "no size is usual"),
    ],
)
def test_what_is_passed_over_is_named(tmp_path, record, said):
    data = written(tmp_path, [record() for _ in range(100)])
    assert (findings(data), said in reasons(data)) == ([], True)


def palette_mask(palette):
    mask = Image.fromarray(RNG.integers(0, 3, (14, 20), np.uint8))
    mask.putpalette(palette)
    return encoded(mask)


@pytest.mark.parametrize("decode", [False, True])
@pytest.mark.parametrize("name", ["image/segmentation/class/encoded", "y"])
@pytest.mark.parametrize("palette", [[0, 0, 0, 128, 0, 0, 0, 128, 0], [0, 0, 0, 1, 1, 1, 2, 2, 2] + [0] * 759])
def test_a_mask_is_reported_if_tensorflow_does_not_decode_its_indexes(tmp_path, name, decode, palette):
    records = [{"photo": image(RNG), name: palette_mask(palette)} for _ in range(30)]
    mask = records[0][name]
    is_kept = (tf.io.decode_png(mask).numpy()[..., 0] == np.asarray(Image.open(io.BytesIO(mask)))).all()
    report = report_of(written(tmp_path, records), decode=decode)
    found = [(each.code, each.severity, each.count) for each in report.findings]
    assert found == ([] if is_kept else [("content-mismatch", "warning", 30)])
    assert ("pixel values" in report.features[name].content) == (decode and is_kept)


def test_icons_with_a_palette_are_not_masks(tmp_path):
    assert findings(written(tmp_path, others("icon", lambda: palette_mask([9, 0, 0, 0, 9, 0, 0, 0, 9]), 30))) == []


@pytest.mark.parametrize(("release", "refused"), [("2.16.2", {1, 2, 3, 4}), ("2.20.0", {2, 3, 4}), ("2.21.0", {2})])
def test_newer_formats_follow_the_installed_tensorflow(tmp_path, monkeypatch, release, refused):
    monkeypatch.setattr(rule, "version", lambda name: release)
    webp = image(RNG, "WEBP")
    jpeg_xl = [start + RNG.bytes(90) for start in (b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n")]
    data = written(tmp_path, [{"x": value} for value in (image(RNG), webp, webp[:-9], *jpeg_xl)])
    assert {row for _, row in selected(data, "undecodable-content")} == refused
    assert ("JPEG XL" in reasons(data)) == (release == "2.21.0")


@pytest.mark.parametrize("start", [b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n", b"\0\0\0\x0cjP  \r\n\x87\n", b"II*\0"])
def test_a_foreign_image_is_found_in_a_feature_that_the_plan_did_not_see(tmp_path, start):
    (batch,) = read_batches(find_shards(written(tmp_path, [{"x": start + RNG.bytes(90)}])).shards[0], Limits())
    assert [key.label[1] for key, _ in rule.ContentRule()(batch)] == ["FOREIGN"]


@pytest.mark.parametrize(
    ("name", "declared", "dtype"),
    [
        ("a/value", {"a/dtype": "float32"} | {f"a/shape/dim{k}": n for k, n in enumerate((4, 6, 5))}, np.float32),
        ("scan", {"scan_dtype": "<i4", "scan_dim_1": 4, "scan_dim_2": 6, "scan_dim_3": 5}, np.int32),
        ("x_raw", {"dtype": "torch.int16", "dims": [4, 6, 5]}, np.int16),
        ("image", {"dtype": "float16", "height": 4, "width": 6}, np.float16),
    ],
)
def test_a_declared_dtype_and_shape_give_the_decoding_and_the_range(tmp_path, name, declared, dtype):
    arrays = [RNG.integers(-7, 90, (4, 6, 5)).astype(dtype) for _ in range(30)]
    data = written(tmp_path, [{name: array.tobytes(), **declared} for array in arrays])
    report, source = report_of(data), shardwise("spec", data).out
    assert [found for found in report.findings if found.severity != "info"] == []
    assert f"within {np.min(arrays):g} to {np.max(arrays):g}" in report.features[name].content
    module = run_module(source)
    first = module["decode"](next(iter(module["dataset"]().unbatch())))[name].numpy()
    assert ("guess" in source, first.dtype, first.tolist()) == (False, dtype, arrays[0].tolist())


@pytest.mark.parametrize(("usual", "odd"), [(6, 7), (96, 128)])
@pytest.mark.parametrize("form", ["list", "numbered", "serialized"])
@pytest.mark.parametrize("is_fixed", [True, False])
def test_one_shard_of_another_shape_is_one_finding(tmp_path, form, is_fixed, usual, odd):
    def record(channels):
        shape = [4 if is_fixed else int(RNG.integers(2, 30)), channels]
        declared = {"v/shape": shape} if form == "list" else {"v/dim0": shape[0], "v/dim1": channels}
        buffer = {"v/data": RNG.random(shape, np.float32).tobytes(), **declared}
        return {"v/data": tensor(RNG, shape)} if form == "serialized" else buffer

    data = written(tmp_path, [record(odd if row // 20 == 2 else usual) for row in range(100)], shards=5)
    [found] = [found for found in findings(data) if found.severity != "info"]
    assert (found.features, found.count, found.shard_count) == (("v/data",), 20, 1)
    assert selected(data, found.code) == {("part-2", row) for row in range(20)}
