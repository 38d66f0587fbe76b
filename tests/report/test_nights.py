"""The charts of a history's nights."""

import pytest

from benchmarks.history import audited
from shardwise.outputs.report.html.page import html_report
from shardwise.state.profiling import ProfiledDataset
from tests.report.pages import MARKUP
from tests.support.histories import payments, record

RECORDS = 1500


def with_markup(columns):
    return columns | {MARKUP: columns["country"]}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    for number in range(9):
        record(folder, number, RECORDS, "clock stuck all night" if number == 6 else None, with_markup)
    return folder


def write_page(folder, **settings):
    columns, date = payments(9, RECORDS, "embedding dimension zeroed")
    result = audited(with_markup(columns), folder, date, **settings)
    profiled = ProfiledDataset(result.context.dataset, [], "")
    (folder / "report.html").write_text(html_report(result.report, result.context, profiled, result.map_plan(), [], ""))
    return folder


def test_volume_and_features_are_drawn_with_failed_nights_marked_on_a_phone(visit, history):
    page = visit(write_page(history), width=390)
    captions = page.locator(".night figcaption").all_inner_texts()
    assert captions[:2] == ["Volume records", "embedding standard deviation at position 5"]
    assert any(caption.startswith(MARKUP) for caption in captions)
    volume, embedding = page.locator(".night").nth(0), page.locator(".night").nth(1)
    assert [volume.locator(each).count() for each in ("circle", ".failed", ".failed-here", ".usual")] == [10, 2, 0, 1]
    assert embedding.locator(".failed-here").text_content() == "Wed 2025-11-12: 0, failed on this"
    band, mark = (embedding.locator(each).bounding_box() for each in (".usual", ".failed-here"))
    assert mark["y"] > band["y"] + band["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_no_samples_draws_no_values(visit, history):
    text = visit(write_page(history, samples=False)).locator("#nights").text_content()
    assert "share of one value" in text
    assert "median" not in text
    assert "'us'" not in text
