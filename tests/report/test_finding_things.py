"""What the audit knows can be found in report.html, on a desktop, a phone or paper, and in a notebook."""

import shutil

import pytest

from shardwise import load_report
from shardwise.outputs.report.html import shard_list
from shardwise.outputs.report.html.shard_names import short_names
from shardwise.pipelines import audit
from shardwise.state.inventory import ShardEntry
from tests.report.pages import CUT_OFF, MARKUP, SPARK_SHARDS, found_shards, listed_names, spark_name
from tests.support.records import example, write_shard

A4_WIDTH = 718  # In CSS pixels, within margins of 1 cm.


def unfold(page):
    page.eval_on_selector_all(".feature", "rows => rows.forEach(row => row.click())")
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")


def test_every_shard_of_a_finding_is_listed(visit, spark):
    page = visit(spark)
    page.click(".rest summary")
    for name, every, first in [("few", 20, 7), ("many", 5, 1)]:
        page.locator(".finding", has=page.get_by_role("link", name=name, exact=True)).locator("[data-shards]").click()
        if page.is_visible("#more-shards"):
            page.click("#more-shards")
        assert sorted(found_shards(page)) == sorted(map(spark_name, range(first, SPARK_SHARDS, every)))


def test_any_shard_can_be_searched_for(visit, spark):
    page = visit(spark)
    page.fill("#shard-search", "01-10 PART-00039")
    assert (found_shards(page), page.inner_text("#shard-matches")) == ([spark_name(399)], "1 shard found")
    page.fill("#shard-search", "type-conflict few writer=b")
    assert len(found_shards(page)) == 10


def test_missing_shards_are_listed_too(visit, tmp_path):
    write_shard(tmp_path / "data/x-00002-of-00006", [example(x=1)])
    audit(tmp_path / "data", tmp_path / "out")
    page = visit(tmp_path / "out")
    page.get_by_role("link", name="List the 5 shards").click()
    assert found_shards(page) == [f"x-0000{number}-of-00006" for number in (0, 1, 3, 4, 5)]
    assert page.locator("#other-shards .quiet").all_inner_texts() == ["missing"] * 5


def test_shards_that_the_search_has_no_room_for_are_counted(spark, monkeypatch):
    monkeypatch.setattr(shard_list, "MAX_BYTES", 15_000)
    report = load_report(spark)
    inventory = [ShardEntry(report.root + spark_name(n), "all", "none", 0, 1, True) for n in range(SPARK_SHARDS)]
    listed = shard_list.shard_list(report, inventory, [], [], {})
    assert listed.left_out == SPARK_SHARDS - listed.json.count("tfrecord") > 0
    worst = [path for found in report.findings if found.is_at_least("error") for path in found.shards]
    assert all(path.removeprefix(report.root) in listed.json for path in worst)


def test_long_names_keep_the_parts_that_differ(visit, spark):
    page = visit(spark)
    cells = page.eval_on_selector_all("#map tbody th", "cells => cells.map(cell => [cell.title, cell.innerText])")
    assert all(short == f"{name[:42]}…" for name, short in cells)
    assert page.evaluate(CUT_OFF) == []
    assert short_names([f"{'x' * 50}/{name}-of-2.gz" for name in "ab"]) == ["…/a…", "…/b…"]
    alike = [f"part-{'0' * 39}{digit}" for digit in "12"]
    assert short_names(alike) == alike


def test_a_feature_that_has_gone_has_a_row(visit, numbers):
    page = visit(numbers)
    page.click(".names a:text-is('gone')")
    assert listed_names(page) == ["gone"]
    assert page.locator(".detail tr", has_text="Missing").locator("td").all_inner_texts() == ["100%", "0%"]


def test_a_badge_is_found_by_its_own_word(visit, detections):
    page = visit(detections)
    badges = set(page.locator(".meaning .badge").all_inner_texts())
    assert badges >= {"warning", "note"}
    for word in badges:
        page.fill("#search", word)
        assert listed_names(page)


@pytest.mark.parametrize("name", ["rides", "numbers", "spark", "detections"])
def test_nothing_is_cut_off_on_a_phone(visit, request, name):
    page = visit(request.getfixturevalue(name), width=390)
    unfold(page)
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 390
    lefts = "cells => cells.map(cell => Math.round(cell.getBoundingClientRect().left))"
    heads = page.eval_on_selector_all("#map .slanted", lefts)
    assert page.eval_on_selector_all("#map tbody tr:first-child .cell", lefts) == heads == sorted(set(heads))
    row = page.locator(".feature").first
    assert all(row.locator(part).is_visible() for part in ("button", ".badge >> nth=0", ".kind", ".missing"))


@pytest.mark.parametrize(("name", "folded"), [("numbers", 0), ("spark", 5)])
def test_paper_has_every_finding_and_whole_charts(visit, request, browser, name, folded):
    if browser.browser_type.name != "chromium":
        pytest.skip("Playwright emulates print only in Chromium")
    page = visit(request.getfixturevalue(name), width=A4_WIDTH, color_scheme="dark")
    count_shown = "() => [...document.querySelectorAll('.finding')].filter(card => card.checkVisibility()).length"
    before = page.evaluate(count_shown)
    page.evaluate(f"() => addEventListener('beforeprint', () => {{ window.printed = ({count_shown})() }})")
    page.pdf(format="A4")
    assert page.evaluate("() => printed") == page.locator(".finding").count()
    assert page.evaluate(count_shown) == before == page.locator(".finding").count() - folded
    page.emulate_media(media="print")
    unfold(page)
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("() => getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_a_report_shows_its_page_in_a_notebook(visit, rides, tmp_path):
    (tmp_path / "report.html").write_text(
        f'<!DOCTYPE html><meta charset="utf-8"><link rel="icon" href="data:,">{load_report(rides)._repr_html_()}'
    )
    frame = visit(tmp_path).frame_locator("iframe")
    frame.locator(".names a", has_text="minutes").first.click()
    assert frame.locator(".feature > th button").all_text_contents() == ["minutes"]
    assert frame.locator("h1").inner_text().startswith("Found 2 errors")
    assert f"--config {rides}/fix.yaml " in frame.locator("#fix-command").inner_text()


def test_a_report_whose_folder_has_changed_shows_its_own_findings(visit, rides, numbers, tmp_path):
    report = load_report(shutil.copytree(rides, tmp_path / "out"))
    assert report == load_report(rides)
    shutil.copytree(numbers, tmp_path / "out", dirs_exist_ok=True)
    (tmp_path / "report.html").write_text(
        f'<!DOCTYPE html><meta charset="utf-8"><link rel="icon" href="data:,">{report._repr_html_()}'
    )
    page = visit(tmp_path)
    assert page.locator("tr").count() == len(report.findings)
    assert MARKUP in page.locator("td").all_inner_texts()
