"""The pictures in report.html: samples, and the records that findings name."""

import base64
import io
import itertools
import struct
import zlib

import pytest
from PIL import Image
from playwright.sync_api import expect

from shardwise import Config
from shardwise.outputs.report.html.pictures import choosing, reading
from shardwise.outputs.report.html.pictures.choosing import Pictures
from shardwise.pipelines import audit
from shardwise.state.inventory import ShardEntry
from tests.report.pages import page_text
from tests.support.pictures import picture
from tests.support.records import example, write_shard, write_shards
from tests.support.running import profiles, result_of

# Each box's left, top, right and bottom, in shares of its image as the browser has laid them out.
BOXES = """figure => [...figure.querySelectorAll(".box rect:not(.halo)")].map(rect => {
    const image = figure.querySelector("img").getBoundingClientRect(), box = rect.getBBox();
    const [from, to] = [[box.x, box.y], [box.x + box.width, box.y + box.height]].map(
        ([x, y]) => new DOMPoint(x, y).matrixTransform(rect.getScreenCTM()));
    return [from, to].flatMap(({ x, y }) => [(x - image.left) / image.width, (y - image.top) / image.height])
        .map(share => Math.round(share * 50) / 50);
})"""
NAMES = ["ant", "bee", "cat", "dog"]
SOUND_BOXES = [[0.5, 0.5, 1, 1], [0.2, 0.1, 0.6, 0.4]]


def decoded(uri):
    return Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))).convert("RGB")


def row_of(figure):
    return round(decoded(figure.locator("img").get_attribute("src")).getpixel((5, 5))[0] / 4)


def drawn(folder, after_profiling=lambda: None, **settings):
    """The galleries, and each finding's pictures by its code."""
    result, inventory = result_of(folder, **settings), list(map(ShardEntry.of, profiles(folder)))
    after_profiling()
    pictures, findings = Pictures(result.context, inventory), result.report.findings
    return pictures.galleries(), {
        findings[at].code: found for at, found in pictures.of_findings(enumerate(findings)).items()
    }


@pytest.mark.parametrize("width", [1280, 390])
def test_bad_boxes_are_drawn_on_their_own_pictures(visit, detections, width):
    inverted, in_pixels = visit(detections, width).locator(".group", has_text="invalid-box").locator("figure").all()
    assert (row_of(inverted), row_of(in_pixels)) == (7, 45)
    assert inverted.evaluate(BOXES) == [SOUND_BOXES[0], [0.2, 0.4, 0.6, 0.8]]
    assert (inverted.locator(".at-fault").count(), inverted.locator(".wrong").count()) == (1, 0)
    assert "y inverted: ymin 0.8, xmin 0.2, ymax 0.4, xmax 0.6" in " ".join(inverted.inner_text().split())
    assert in_pixels.evaluate(BOXES) == SOUND_BOXES
    assert "record 15 of part-1" in in_pixels.inner_text()


def test_a_box_with_a_wrong_label_is_marked(visit, detections):
    (figure,) = visit(detections).locator(".group", has_text="label-mismatch").locator("figure").all()
    assert (row_of(figure), figure.locator("text").all_text_contents()) == (50, ["2 <b>dgo", "1 cat"])
    assert figure.locator("text.wrong").all_text_contents() == ["2 <b>dgo"]
    assert figure.locator(".at-fault rect").first.get_attribute("x") == "50.0%"
    assert "wrong label: 2 <b>dgo" in figure.locator("figcaption").inner_text()


def test_a_label_map_marks_the_box_that_departs_from_it(detections, tmp_path):
    (tmp_path / "map.pbtxt").write_text("item { id: 1 name: 'cat' } item { id: 2 name: 'dog' }")
    (wrong,) = drawn(detections.parent / "data", label_map=tmp_path / "map.pbtxt")[1]["label-mismatch"]
    assert [box.label for box in wrong.frames[0].boxes if box.is_mislabelled] == ["2 <b>dgo"]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Sorted by class, with six boxes in one corner of each photo. Ten have a bad one, and `faces` has no layout."""

    def record(row):
        corners = {"ymin": 0.1, "xmin": 0.1, "ymax": 0.5, "xmax": 1.5 if row % 20 == 0 else 0.5}
        features = {f"image/object/bbox/{name}": [end] * 6 for name, end in corners.items()}
        classes = {"image/object/class/label": [1 + row // 60] * 6, "image/object/class/text": [NAMES[row // 60]] * 6}
        image = picture("JPEG", (80, 40), colour=(row, 0, 200))
        return example(features | classes | {"image/encoded": image, "faces/box": [200.0, 100.0, 30.0, 20.0]})

    folder = tmp_path_factory.mktemp("crowded")
    write_shard(folder / "data/Split-train/a", map(record, range(180)))
    write_shard(folder / "data/Split-val/a", map(record, range(180, 200)))
    audit(folder / "data", folder / "out", Config(statistics={"enabled": False}))
    return folder / "out"


def test_labels_are_legible_and_apart_on_a_phone(visit, crowded):
    figure = visit(crowded, 390).locator(".finding figure").first
    expect(figure.locator(".crowded")).to_be_visible()
    labels = [each.bounding_box() for each in figure.locator("text[visibility=visible]").all()]
    assert figure.locator(".crowded").inner_text() == f"{6 - len(labels)} labels hidden"
    tops = sorted(each["y"] for each in labels)
    assert min(each["height"] for each in labels) >= 11
    assert min(low - high for high, low in itertools.pairwise(tops)) >= 11
    assert figure.locator("text ~ .box").count() == 0  # What comes later is painted on top.


def test_a_picture_is_enlarged_by_touch_or_by_keyboard(visit, detections):
    page = visit(detections, 390, has_touch=True)
    frame = page.locator(".gallery button").first
    frame.tap()
    assert page.locator("#enlarged img").bounding_box()["width"] > 2 * frame.bounding_box()["width"]
    assert page.locator("#enlarged figure").evaluate(BOXES) == SOUND_BOXES
    assert "record 0 of part-0" in page.inner_text("#enlarged")
    page.get_by_role("button", name="Close").tap()
    assert not page.is_visible("#enlarged")
    frame.press("Enter")
    assert page.is_visible("#enlarged")
    page.keyboard.press("Escape")
    expect(frame).to_be_focused()


def test_samples_of_sorted_data_cover_its_classes_and_splits(visit, crowded):
    said = visit(crowded).locator(".gallery .about").all_inner_texts()
    assert said[:4] == ["train · ant", "train · bee", "train · cat", "val · dog"]
    assert len(said) == 6


def test_pictures_and_boxes_that_are_left_out_are_mentioned(visit, crowded):
    page = visit(crowded)
    assert "Only 4 of its records are shown." in page.locator(".group", has_text="invalid-box").inner_text()
    assert "The boxes in faces/box are not drawn" in page.inner_text("#images")


def test_a_finding_beyond_the_pages_room_has_none(detections, monkeypatch):
    monkeypatch.setattr(choosing, "MAX_FINDINGS", 1)
    assert drawn(detections.parent / "data")[1]["label-mismatch"] is None


def test_samples_have_boxes_masks_have_colours_and_episodes_have_strips(visit, detections):
    photos, masks, episodes = visit(detections).locator(".gallery").all()
    assert [figure.evaluate(BOXES) for figure in photos.locator("figure").all()[:3]] == [SOUND_BOXES] * 3
    assert masks.locator(".box").count() == episodes.locator(".box").count() == 0

    mask = decoded(masks.locator("img").first.get_attribute("src"))
    colours = [mask.getpixel((x, 10)) for x in (5, 15, 30)]
    assert all(max(abs(a - b) for a, b in zip(colours[n], colours[n - 1], strict=True)) > 100 for n in range(3))
    assert "coloured by value: 0, 1 and 2" in masks.inner_text()

    strip = episodes.locator("figure").first
    steps = [
        round(decoded(image.get_attribute("src")).getpixel((5, 5))[1] / 10) for image in strip.locator("img").all()
    ]
    assert steps == list(map(int, strip.locator("small").all_inner_texts())) == [0, 2, 5, 8, 10, 13, 16, 19]
    assert "8 of 20 frames" in strip.inner_text()


def test_no_samples_hides_every_picture(detections, tmp_path):
    audit(detections.parent / "data", tmp_path, Config(samples=False))
    assert "invalid-box" in page_text(tmp_path)
    assert [part for part in ("data:image", "<img", "dgo", "y inverted") if part in page_text(tmp_path)] == []


def test_thumbnails_of_every_format(tmp_path):
    images = [picture(format) for format in ("JPEG", "PNG", "GIF", "WEBP", "BMP")] + [picture(mode="I;16", colour=900)]
    write_shards(tmp_path, [example(lists={"frames": [b"", image]}) for image in images], compression="gzip")
    (gallery,), _ = drawn(tmp_path)
    small = [decoded(each.frames[0].uri) for each in gallery.pictures]
    assert [image.size for image in small] == [(320, 160)] * 6
    assert all(image.getpixel((9, 9))[0] > 240 for image in small)


def test_damaged_and_huge_images_are_passed_over(tmp_path):
    sound = picture()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + sound[24:29]
    huge = sound[:12] + header + struct.pack(">I", zlib.crc32(header)) + sound[33:]
    write_shards(tmp_path, [example(image=value) for value in (huge, sound[:60], b"text", 7, sound)])
    assert [each.record for each in drawn(tmp_path)[0][0].pictures] == [4]


def test_a_shard_that_has_gone_gives_no_thumbnails(tmp_path):
    write_shards(tmp_path, [example(image=picture())], [example(image=picture())])
    (gallery,), _ = drawn(tmp_path, (tmp_path / "part-0").unlink)
    assert [each.shard for each in gallery.pictures] == ["part-1"]


def test_a_video_shows_the_frame_whose_box_is_bad(tmp_path):
    def video(bad_step):
        corners = {"ymin": 0.1, "xmin": 0.1, "ymax": 0.5, "xmax": 0.5}
        lists = {f"region/bbox/{name}": [value] * 30 for name, value in corners.items()}
        lists["region/bbox/xmax"][bad_step or 0] = 1.5 if bad_step else 0.5
        return example(lists=lists | {"image/encoded": [picture(size=(8, 8))] * 30})

    _, found = drawn(write_shards(tmp_path, [video(None), video(11), video(None)]))
    (strip,) = found["invalid-box"]
    assert [(frame.number, frame.is_odd) for frame in strip.frames if frame.boxes[0].fault] == [(11, True)]


def test_findings_about_content_show_what_the_records_hold(visit, tmp_path):
    noise = io.BytesIO()
    Image.effect_noise((400, 200), 50).convert("RGB").save(noise, "JPEG")
    odd = {
        3: noise.getvalue()[:20_000],
        4: b"<html>404</html>",
        5: picture("JPEG", (200, 400)),
        6: picture("JPEG", mode="CMYK"),
    }
    records = [
        example({"image/encoded": odd.get(row, picture("JPEG")), "image/height": 200, "image/width": 400})
        for row in range(40)
    ]
    audit(write_shards(tmp_path / "data", records), tmp_path / "out")
    page = visit(tmp_path / "out")

    def shown(code):
        figures = page.locator(".group", has=page.get_by_role("heading", name=code)).locator("figure").all()
        return [
            (each.locator("img").count(), " ".join(each.locator("figcaption").inner_text().split())) for each in figures
        ]

    assert shown("undecodable-content") == [(1, "record 3 JPEG 400x200, 3 ch, cut short"), (0, "record 4 text, 16 B")]
    assert shown("content-mismatch") == [(1, "record 5 JPEG 200x400, 3 ch image/height: 200 image/width: 400")]
    assert shown("content-outlier") == [(1, "record 6 JPEG 400x200, CMYK")]


def test_a_wrong_class_without_boxes_is_in_the_caption(tmp_path):
    records = [example(image=picture(), label=1, label_name="cta" if row == 9 else "cat") for row in range(40)]
    (wrong,) = drawn(write_shards(tmp_path, records))[1]["label-mismatch"]
    assert (wrong.record, wrong.notes[1:]) == (9, ["label: 1", "label_name: cta"])


def test_an_episode_shows_its_damaged_frame(tmp_path):
    frames = [picture(size=(8, 8), colour=(step, 0, 0)) for step in range(50)]
    damaged = [*frames[:23], frames[23][:-20], *frames[24:]]
    _, found = drawn(write_shards(tmp_path, [example(camera=each) for each in (frames, damaged, frames)]))
    (strip,) = found["undecodable-content"]
    assert (strip.record, [frame.number for frame in strip.frames if frame.is_odd]) == (1, [23])
    assert "frame 23 is PNG 8x8, 3 ch, cut short" in strip.notes


def test_only_compressed_shards_cost_their_length_to_reach(detections, monkeypatch):
    monkeypatch.setattr(reading, "MAX_SCANNED", 100)
    _, found = drawn(detections.parent / "data")
    assert [(each.shard, each.record) for each in found["invalid-box"]] == [("part-0", 7)]


def test_boxes_of_an_unknown_layout_are_not_drawn(tmp_path):
    write_shards(tmp_path, [example(image=picture(), bbox=[200.0, 100.0, 30.0, 20.0])] * 5)
    (gallery,), _ = drawn(tmp_path)
    assert [each.frames[0].boxes for each in gallery.pictures] == [[]] * 5
