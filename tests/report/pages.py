"""Data whose reports the tests open, and ways to read those reports."""

import html
import io
import json
import math
import random
import re
import uuid

from PIL import Image

from tests.support.pictures import picture
from tests.support.records import NO_KIND, empty, example, framed, write_shard, write_shards

MARKUP = '</script><img src="http://localhost:1/x" onerror="alert(1)"><!--'
SECRET_TEXT, SECRET_NUMBER = "Alice Liddell", 7654321
ROWS = 60
NANOSECONDS = 1_700_000_000_123_456_789
SPARK_SHARDS = 400

# Whatever is beyond the window, or beyond or clipped by a box of the page.
CUT_OFF = """() => [...document.querySelectorAll("body *:not(svg *)")].filter((node) => {
    const box = node.getBoundingClientRect(), style = getComputedStyle(node);
    if (!node.checkVisibility() || node.closest("#map thead th:not(.slanted)") || node.matches("input")) return false;
    const panel = node.closest(".panel")?.getBoundingClientRect() ?? { left: 0, right: innerWidth };
    const isClipped = style.overflowX !== "visible" && node.scrollWidth > node.clientWidth + 1;
    return box.left < panel.left - 1 || box.right > panel.right + 1 || isClipped;
}).map((node) => node.outerHTML.slice(0, 100))"""


def write_rides(folder, shift=0):
    """The third shard of train has floats for `minutes`, and markup and quotes in its name."""
    photo = picture()

    def ride(row, is_odd):
        features = {
            "minutes": float(row) if is_odd else row,
            "km": row / 10 + shift,
            "rider": [SECRET_TEXT, SECRET_TEXT, MARKUP][row % 3],
            "account": SECRET_NUMBER + row % 2,
            "photo": photo,
            MARKUP: 1.5 if is_odd else 1,
            "stops": [1] * (1 + row % 5),
        }
        return example(features | ({"rating": 5} if row % 4 else {}), {"track": [[0.5, 1.5]] * (1 + row % 3)})

    for name in ["Split-train/a", "Split-train/b", "Split-train/it's <b>$(odd)", "Split-train/z", "Split-eval/a"]:
        write_shard(folder / name, [ride(row, "odd" in name) for row in range(ROWS)])
    return folder


def write_numbers(folder, is_earlier=False):
    """4,000 records of awkward numbers, and 2,000 earlier ones that are tidier. Record 10 of part-1 is corrupt."""
    rng = random.Random(is_earlier)

    def record(row):
        is_odd = row % 286 == 0 and not is_earlier
        features = {
            "sentinel": -999 if is_odd else row % 5,
            "age": -999.0 if is_odd else rng.uniform(0, 100),
            "ratio": math.inf if is_odd else math.nan if row % 400 == 1 else rng.random(),
            "wait": -999.0 if row % 10 == 3 else -1.0 if row % 20 == 4 else rng.uniform(0, 100),
            "level": -999 if row % 400 == 3 else -1 if row % 200 == 4 else 1000 + row % 50,
            "fare": (9000 if is_earlier else 500) + row // 400 if row % 400 == 5 else row % 50,
            "even": row % 3 * 2,
            "class": row % 37,
            "word": row % 1000,
            "time": NANOSECONDS + row * 10**6,
            "mixed": 3 if row >= 3000 else 3.5,
            "version": 7,
            "price": rng.uniform(70_000, 80_000) + 30_000 * is_earlier,
            "embedding": [rng.gauss(0, 1), 0.0, rng.gauss(5, 1)],
        }
        extra = {"tract": 17_031_081_401, "gone": row % 2} if is_earlier else {"tract": empty("int64")}
        return example(features | extra | ({"bonus": 2} if row % 2 else {}))

    if is_earlier:
        return write_shards(folder, list(map(record, range(2000))))
    first, second = list(map(record, range(3000))), list(map(record, range(3000, 4000)))
    write_shards(folder, first)
    stored = bytearray(framed([*second[:10], second[0], *second[10:]]))
    stored[len(framed(second[:10])) + 20] ^= 1
    (folder / "part-1").write_bytes(stored)
    return folder


def spark_name(number):
    run = uuid.UUID(int=random.Random(number // 40).getrandbits(128))
    return f"writer={'ab'[number // 200]}/dt=2026-01-{number // 40 + 1:02}/part-{number % 40:05}-{run}-c000.tfrecord"


def write_spark(folder):
    """`few` conflicts in 20 shards and `many` in 80. Five other features conflict in the first shard alone.

    One of the 20 has text where the others have a float. Every shard has a NaN.
    """
    for number in range(SPARK_SHARDS):
        features = {f"a_rather_long_name_for_feature_{n}": 0.5 if n < 5 and not number else 1 for n in range(36)}
        odd = {"few": 0.5 if number % 20 == 7 else 1, "many": 0.5 if number % 5 == 1 else 1}
        odd |= {"few": "one"} if number == 387 else {}
        write_shard(folder / spark_name(number), [example(features | odd, unknown=math.nan)])
    return folder


def write_detections(folder):
    """A record's photo has its number in its red. Part-1 is compressed. Records 7, 45 and 50 have bad annotations."""

    def record(row):
        mask, out = Image.new("L", (40, 20)), io.BytesIO()
        mask.paste(1, (10, 0, 20, 20))
        mask.paste(2, (20, 0, 40, 20))
        mask.save(out, "PNG")
        corners = {"ymin": [0.8 if row == 7 else 0.1, 0.5], "xmin": [0.2, 0.5], "ymax": [0.4, 1.0], "xmax": [0.6, 1.0]}
        if row == 45:
            corners = {
                name: [each * (200 if name[0] == "y" else 400) for each in ends] for name, ends in corners.items()
            }
        features = {f"image/object/bbox/{name}": ends for name, ends in corners.items()} | {
            "image/encoded": picture(colour=(4 * row, 0, 200)),
            "image/segmentation/class/encoded": out.getvalue(),
            "image/object/class/label": [1, 2],
            "image/object/class/text": ["cat", "<b>dgo" if row == 50 else "dog"],
            "comment": NO_KIND,
            "steps/camera": [picture(size=(32, 24), colour=(0, 10 * step, 200)) for step in range(20)],
        }
        return example(features)

    write_shard(folder / "part-0", map(record, range(30)))
    write_shard(folder / "part-1", map(record, range(30, 60)), "gzip")
    return folder


def page_text(out):
    return (out / "report.html").read_text()


def table_of(out):
    return json.loads(re.search(r'<script type="application/json" id="data">(.*?)</script>', page_text(out))[1])


def commands(out):
    return [html.unescape(found) for found in re.findall(r'<code id="command-\d+">(.*?)</code>', page_text(out))]


def listed_names(page):
    return page.locator(".feature > th button").all_text_contents()


def found_shards(page):
    mapped = page.eval_on_selector_all("#map tbody tr:not([hidden]) th", "cells => cells.map(cell => cell.title)")
    return mapped + page.locator("#other-shards code").all_text_contents()


def open_row(page, name):
    page.fill("#search", name)
    page.locator(".feature > th button").first.click()
    return page.locator(".detail")
