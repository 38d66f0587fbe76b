"""Images, sounds and raw buffers: whether they decode, fit what their records declare, and are like the rest."""

import numpy as np
import pytest
from PIL import Image

from shardwise import load_manifest
from tests.support.datasets import places, written
from tests.support.fixes import run_fix
from tests.support.media import encoded, exif, image, sound, tensor
from tests.support.running import findings, report_of, shardwise
from tests.support.specs import run_module

RNG = np.random.default_rng(0)
ODD = (7, 133)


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
def test_a_fault_gives_one_located_finding_and_its_fix_removes_those_records(tmp_path, monkeypatch, case):
    monkeypatch.chdir(tmp_path)
    make, change, code, said = FAULTS[case]
    assert findings(written(tmp_path / "sound", make())) == []
    [found] = findings(written(tmp_path / "data", with_changes(make(), change)))
    assert (found.code, places(found), said in found.message) == (code, list(ODD), True), found.message
    out = run_fix(found, tmp_path)
    assert (findings(out), load_manifest(out).records_written) == ([], 198)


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
    assert findings(data) == []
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
