"""report.html, read as a file and driven in a headless browser."""

import json
import math
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from shardwise import Config
from shardwise.outputs.report.html import feature_table
from shardwise.outputs.report.html.text import shell_word
from shardwise.pipelines import audit
from tests.report.pages import (
    MARKUP,
    SECRET_NUMBER,
    SECRET_TEXT,
    commands,
    found_shards,
    listed_names,
    open_row,
    page_text,
    table_of,
)
from tests.support.records import delimited, entry, example, feature, write_shard, write_shards
from tests.support.running import shardwise

NO_STATISTICS = Config(statistics={"enabled": False})


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("wide"), random.Random(0)

    def record(is_odd):
        values = {f"feature_{n}": rng.random() if n % 4 else f"value {rng.randrange(30)}" for n in range(2000)}
        return example(values | ({"feature_1999": 1} if is_odd else {}))

    write_shards(folder / "data", [record(row == 0) for row in range(30)])
    audit(folder / "data", folder / "out")
    return folder / "out"


def test_the_conclusion_and_findings_come_first(visit, rides):
    page = visit(rides)
    assert page.inner_text("h1").startswith("Found 2 errors")
    assert page.locator("h2").all_inner_texts()[:5] == ["Findings", "Shards", "Features", "Images", "Feature spec"]
    finding = page.locator(".finding", has_text="minutes").first
    assert "fix.yaml will cast minutes" in finding.inner_text()
    assert page.inner_text("#fix-command").startswith("shardwise normalize --config ")
    finding.get_by_role("link", name="minutes").click()
    assert listed_names(page) == ["minutes"]
    assert "int64 only" in page.inner_text(".detail")


def test_search(visit, rides):
    page = visit(rides)
    for query, found in [
        ("RID", ["rider"]),
        ("feature list", ["track"]),
        ("type-conf min", ["minutes"]),
        ("(", [MARKUP]),
    ]:
        page.fill("#search", query)
        assert listed_names(page) == found
    page.fill("#search", "no such thing")
    assert (listed_names(page), page.inner_text("#matches")) == ([], "0 of 9 features")


def test_sorting(visit, rides):
    page = visit(rides)
    assert listed_names(page)[:3] == [MARKUP, "minutes", "km"]  # Two errors, and then drift.
    page.click("[data-sort=name]")
    by_name = listed_names(page)
    assert by_name == sorted(by_name)
    page.click("[data-sort=name]")
    assert listed_names(page) == by_name[::-1]
    assert page.locator("[aria-sort=descending]").all_text_contents() == ["Feature"]
    for column, first in [("missing", "rating"), ("length", "stops")]:
        page.click(f"[data-sort={column}]")
        assert listed_names(page)[0] == first


def test_markup_in_names_values_and_paths_stays_text(visit, rides):
    page = visit(rides)
    assert MARKUP in page.locator(".names a").all_text_contents()
    assert MARKUP in page.locator("#map thead th").all_text_contents()
    assert page.text_content("#map tbody th") == "Split-train/it's <b>$(odd)"
    assert open_row(page, "rider").locator(".top th[scope=row]").all_text_contents() == [SECRET_TEXT, MARKUP]
    assert page.locator("img:not(.frame img), b, [onerror]").count() == 0
    assert page.locator("script").count() == 3


def test_splits_and_the_baseline_are_overlaid(visit, rides):
    page = visit(rides)
    assert page.locator("#legend label").all_text_contents() == ["train", "eval", "baseline train", "baseline eval"]
    detail = open_row(page, "km")
    assert detail.locator(".figures tr", has_text="Least").locator("td").all_text_contents() == ["0", "0", "3", "3"]
    assert detail.locator(".histogram .series").count() == 4
    page.get_by_label("baseline eval", exact=True).uncheck()
    assert detail.locator(".histogram .series").count() == 3


def test_a_feature_list_has_its_steps(visit, rides):
    steps = open_row(visit(rides), "track").locator(".blocks > div").filter(has_text=re.compile("^Steps"))
    assert steps.locator("tr").nth(1).inner_text().split() == ["1", *["33.3%"] * 4]


def test_the_keyboard_is_enough(visit, rides):
    page = visit(rides, permissions=["clipboard-read", "clipboard-write"])

    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#map .cell")
    page.keyboard.press("ArrowRight")
    assert "float, 1 value, in every record (error: type-conflict)" in page.inner_text("#readout")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#readout") == f"minutes in {found_shards(page)[1]}: int64, 1 value, in every record"
    page.keyboard.type("/rating")
    tab_to(".feature button")
    page.keyboard.press("Enter")
    assert "25.0%" in page.inner_text(".detail")
    tab_to("[data-copy=source]")
    page.keyboard.press("Enter")
    expect(page.locator("[data-copy=source]")).to_have_text("Copied")
    copied = page.evaluate("() => navigator.clipboard.readText()")
    assert "SEQUENCE_FEATURES = {" in copied
    assert copied in (rides / "feature_spec.py").read_text()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_enough_contrast(visit, browser, rides, scheme):
    if scheme == "dark" and browser.browser_type.name != "chromium":
        pytest.skip("Playwright emulates a dark setting only in Chromium")
    page = visit(rides, color_scheme=scheme)
    pairs = page.evaluate(
        """() => [...document.querySelectorAll("h1, a, p, th, .badge, .quiet, .codes, .cell.error")].map(node => {
            let ground = node;
            while (getComputedStyle(ground).backgroundColor === "rgba(0, 0, 0, 0)") ground = ground.parentNode;
            return [getComputedStyle(node).color, getComputedStyle(ground).backgroundColor];
        })"""
    )

    def luminance(colour):
        red, green, blue = (((int(part) / 255 + 0.055) / 1.055) ** 2.4 for part in re.findall(r"\d+", colour))
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    ratios = [luminance(ink) / luminance(ground) for ink, ground in pairs]
    assert (ratios[0] > 1) == (scheme == "dark")
    assert min(max(ratio, 1 / ratio) for ratio in ratios) >= 4.5


@pytest.mark.slow
def test_2000_features_are_small_and_worst_first(wide):
    assert (wide / "report.html").stat().st_size < 10_000_000
    rows = table_of(wide)["features"]
    assert (len(rows), rows[0]["name"]) == (2000, "feature_1999")
    assert all(row["values"] or row["top"] for row in rows)
    assert "The map shows 36 of 2,000 features" in page_text(wide)


@pytest.mark.slow
def test_2000_features_are_drawn_a_page_at_a_time(visit, wide):
    page = visit(wide)
    assert listed_names(page) == ["feature_1999", *(f"feature_{n}" for n in range(49))]
    page.click("#more")
    assert len(listed_names(page)) == 250
    page.fill("#search", "feature_1777")
    assert listed_names(page) == ["feature_1777"]


@pytest.mark.slow
def test_10000_shards_are_small_and_worst_first(tmp_path):
    for number in range(10_000):
        record = example(x=1.5 if number == 7777 else 1, y=math.nan if number % 5 == 1 else 0.5)
        write_shard(tmp_path / f"data/part-{number:05d}", [record])
    audit(tmp_path / "data", tmp_path / "out", NO_STATISTICS)
    text = page_text(tmp_path / "out")
    assert len(text.encode()) < 10_000_000
    assert re.findall('<th scope="row" title="(.*?)"', text)[:2] == ["part-07777", "part-00001"]
    assert "The map leaves out 9,940 shards" in text
    assert "A finding names only its first 1,000" in text
    assert "unknown, since it comes after the last shard named for non-finite" in text


def test_what_does_not_fit_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(feature_table, "MAX_BYTES", 5000)
    names = [f"{number}{'x' * 20_000}" for number in range(60)]
    write_shards(tmp_path / "data", [example(dict.fromkeys(names, 1))], [example(dict.fromkeys(names, 0.5))])
    audit(tmp_path / "data", tmp_path / "out", NO_STATISTICS)
    text, rows = page_text(tmp_path / "out"), len(table_of(tmp_path / "out")["features"])
    assert len(text) < 200_000
    assert f"The table leaves out {60 - rows} features" in text
    assert "The other 35 are in" in text
    assert "It is too long for this page" in text


def test_no_samples_keeps_values_out(rides, tmp_path):
    secrets = [SECRET_TEXT, f"{SECRET_NUMBER:,}", "data:image/"]
    assert [secret for secret in secrets if secret in page_text(rides)] == secrets
    ran = shardwise(
        "audit", rides.parent / "data", "--out", tmp_path, "--no-samples", "--baseline", rides.parent / "baseline"
    )
    assert f"The full report is in {tmp_path}/report.html" in ran.out
    assert [secret for secret in [*secrets, str(SECRET_NUMBER)] if secret in page_text(tmp_path)] == []
    rows = {row["name"]: row for row in table_of(tmp_path)["features"]}
    assert not any(
        row["values"] or row["top"] or row["always"] or row["positions"] or "numbers" in row["figures"][0]
        for row in rows.values()
    )
    assert rows["stops"]["lengths"]["every"]["counts"][0] == [48] * 5


@pytest.mark.parametrize("records", [[], [b"no Example"], [example(x=[math.inf, -math.inf, math.nan], y=[1, 2])]])
def test_little_or_nothing_to_show(visit, tmp_path, records):
    report = audit(write_shards(tmp_path / "data", records), tmp_path / "out")
    page = visit(tmp_path / "out")
    for opener in page.locator(".feature > th button").all():
        opener.click()
    assert page.locator(".finding").count() == len(report.findings) > 0
    assert page.locator(".detail").count() == len(report.features)


def test_the_page_is_useful_without_statistics(visit, rides, tmp_path):
    audit(rides.parent / "data", tmp_path, NO_STATISTICS)
    page = visit(tmp_path)
    assert open_row(page, "stops").locator("h3").all_text_contents() == ["Summary", "Lengths"]
    assert page.locator("#map .cell.error").count() == 2
    assert page.eval_on_selector_all(".gallery img", "images => images.map(image => image.naturalWidth)") == [320] * 6


def test_the_page_does_not_depend_on_the_workers(rides, tmp_path):
    for workers in (1, 3):
        audit(rides.parent / "data", tmp_path / str(workers), NO_STATISTICS.model_copy(update={"workers": workers}))
    assert page_text(tmp_path / "1") == page_text(tmp_path / "3")


def test_markup_is_escaped_in_the_file(rides):
    text = page_text(rides)
    assert text.count("</script>") == 3
    assert [part for part in ['<img src="http', "<!--", "<b>$"] if part in text] == []
    assert "default-src &#39;none&#39;" in text


def test_control_characters_and_stray_bytes_are_spelled_out(tmp_path):
    def record(value):
        return delimited(1, entry(b"a\xff\x1b\x00", feature(value).SerializeToString())) + example(text="\u202e\x07")

    write_shard(tmp_path / "data/good", [record(1)] * 3)
    write_shard(tmp_path / os.fsdecode(b"data/it's\n\xfe $HOME"), [record(0.5)])
    audit(tmp_path / "data", tmp_path / "out")
    assert page_text(tmp_path / "out").replace("\n", "").isprintable()
    odd, text = table_of(tmp_path / "out")["features"]
    assert (odd["name"], odd["findings"][0][1]) == (r"a\xff\x1b\x00", "type-conflict")
    assert text["top"]["labels"] == [r"\u202e\x07"]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    ran = subprocess.run(
        ["bash", "-c", commands(tmp_path / "out")[0]], capture_output=True, env=environment, check=True
    )
    assert [0.5] in json.loads(ran.stdout)["features"].values()


@pytest.mark.parametrize("path", [b"plain", b"it's $(x) `y` *", b"a\\b\t'!\xff1", "é\n".encode()])
def test_a_shell_reads_a_quoted_path_back(path):
    assert subprocess.check_output(["bash", "-c", f"printf %s {shell_word(os.fsdecode(path))}"]) == path
