"""Shards' paths and commands can be found and copied from report.html, and work as they are copied."""

import os
import shlex
import shutil

import pytest
from playwright.sync_api import expect

from shardwise import Config, load_report
from shardwise.pipelines import audit
from tests.report.pages import SPARK_SHARDS, found_shards, spark_name
from tests.support.records import example, write_shards
from tests.support.running import shardwise

CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}
FEW = range(7, SPARK_SHARDS, 20)


def clipboard(page):
    return page.evaluate("() => navigator.clipboard.readText()")


def copied(page, button):
    button.click()
    expect(button).to_have_text("Copied")
    return clipboard(page)


def list_shards_of(page, feature):
    page.eval_on_selector(".rest", "details => details.open = true")
    page.locator(".finding", has=page.get_by_role("link", name=feature, exact=True)).locator("[data-shards]").click()


def test_a_findings_shards_are_copied_as_whole_paths(visit, spark):
    page = visit(spark, **CLIPBOARD)
    list_shards_of(page, "few")
    paths = sorted(str(spark.parent / "data" / spark_name(number)) for number in FEW)
    assert page.inner_text("#copy-paths") == "Copy the 20 paths found"
    assert sorted(copied(page, page.locator("#copy-paths")).splitlines()) == paths

    page.evaluate("() => getSelection().selectAllChildren(document.querySelector('#map tbody'))")
    page.keyboard.press("Control+c")
    assert sorted(clipboard(page).splitlines()) == paths


def test_without_a_clipboard_the_paths_are_shown_and_selected(visit, spark):
    page = visit(spark)
    page.evaluate("() => Object.defineProperty(navigator, 'clipboard', {})")
    page.click("#copy-paths")
    paths = page.evaluate("() => getSelection().toString()").split()
    assert len(paths) == 101
    assert all(map(os.path.exists, paths))


def test_a_path_can_be_typed_or_pasted_into_the_shard_search(visit, spark):
    page = visit(spark)
    page.focus("#shard-search")
    page.keyboard.type("10/part-00039")
    assert found_shards(page) == [spark_name(399)]
    path = str(spark.parent / "data" / spark_name(5))
    for pasted in (path, f"'{path}'", f"data/{spark_name(5)}"):
        page.fill("#shard-search", pasted)
        assert found_shards(page) == [spark_name(5)]
    page.fill("#shard-search", "write_spark")  # Every path has this folder.
    assert found_shards(page) == []


def test_each_shard_of_a_type_conflict_says_its_kind(visit, spark):
    page = visit(spark)
    list_shards_of(page, "few")
    assert sorted(page.locator(".kinds:visible").all_inner_texts()) == ["few is bytes", *["few is float"] * 19]
    list_shards_of(page, "many")
    assert set(page.locator("#other-shards .kinds").all_inner_texts()) == {"many is float"}
    page.fill("#shard-search", "bytes")
    assert found_shards(page) == [spark_name(387)]


def test_a_note_on_every_shard_puts_none_at_fault(visit, spark):
    (note,) = (each for each in load_report(spark).findings if each.code == "non-finite")
    assert (note.severity, note.shard_count) == ("info", SPARK_SHARDS)
    page = visit(spark)
    assert "Errors or warnings name 101 of 400 shards" in page.inner_text("#shards")
    assert page.locator("#map .info, .strip .info").count() == 0
    assert page.locator("#map tbody tr:not(.odd)").count() > 0


@pytest.mark.slow
def test_the_fix_command_works_from_any_folder_after_the_report_has_moved(visit, rides, tmp_path, monkeypatch):
    moved = shutil.copytree(rides, tmp_path / "it's $(moved) 100% é")
    page = visit(moved, **CLIPBOARD)
    command = shlex.split(copied(page, page.locator("[data-copy=fix-command]")))
    assert command == ["shardwise", "normalize", "--config", f"{moved}/fix.yaml", "--out", f"{moved}/clean"]
    assert "folder" not in page.inner_text(".remedy p >> nth=0")
    monkeypatch.chdir(rides.parent / "data")
    assert shardwise(*command[1:]).status == 0
    assert any((moved / "clean").rglob("*.tfrecord*"))


def test_a_report_inside_its_data_has_the_copy_written_outside(visit, tmp_path):
    data = write_shards(tmp_path / "data", [example(x=1)] * 2, [example(x=2.0)])
    audit(data, data / "audit", Config(statistics={"enabled": False}))
    assert visit(data / "audit").inner_text("#fix-command").endswith(f"{data}/audit/fix.yaml --out {data}-clean")


@pytest.mark.parametrize("name", ["a\nb", os.fsdecode(b"a\xff")])
def test_a_folder_that_cannot_be_spelt_is_left_to_the_reader(visit, rides, tmp_path, name):
    page = visit(shutil.copytree(rides, tmp_path / name))
    assert "run this in the report's folder" in page.inner_text(".remedy")
    assert "--config fix.yaml" in page.inner_text("#fix-command")
