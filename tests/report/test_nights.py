"""The nights of a history: the gate's verdicts in words, and the charts."""

import re
import shlex
from dataclasses import replace

import pytest

from benchmarks.history import audited
from shardwise.checks.comparisons.acceptance import settle_night
from shardwise.checks.evidence import Group
from shardwise.outputs.report.html.gate import failed_nights
from shardwise.outputs.report.html.page import html_report
from shardwise.state.profiling import ProfiledDataset
from tests.report.pages import CUT_OFF, MARKUP
from tests.support.histories import payments

RECORDS = 1000
TONIGHT = 16  # A Wednesday.
DAMAGE = "A checksum does not match in part-3."

# Whether a chart's last mark lies in its band.
IS_IN_BAND = """chart => {
    const { cx, cy } = [...chart.querySelectorAll("circle")].at(-1);
    return chart.querySelector(".usual").isPointInFill(new DOMPoint(cx.baseVal.value, cy.baseVal.value));
}"""


def night(number, fault=None, records=RECORDS, factor=1):
    columns, date = payments(number, records, fault)
    signup = 1_700_000_000 + (columns["amount"] * 1e5).astype(int) % 86_400
    kept = {name: columns[name] for name in ("embedding", "event_ts")}
    return kept | {MARKUP: columns["country"], "signup_ts": signup, "amount": columns["amount"] * factor}, date


def write_page(history, name, tonight, **settings):
    result = audited(tonight[0], history, tonight[1], **settings)
    profiled = ProfiledDataset(result.context.dataset, [], "")
    (out := history / name).mkdir()
    (out / "report.html").write_text(html_report(result.report, result.context, profiled, result.map_plan(), [], ""))
    return out


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """The clock is stuck on night 10, amounts are in cents on night 11, and night 14 is damaged."""
    folder = tmp_path_factory.mktemp("nights")
    for number in range(TONIGHT):
        columns, date = night(number, "clock stuck all night" * (number == 10), factor=100 if number == 11 else 1)
        result = audited(columns, folder, date)
        judged = result.context.tonight
        if number == 11:
            damage = replace(result.problems[0], code="corrupt-record", severity="error", message=DAMAGE, features=())
        if number == 14:
            judged, _ = settle_night(judged, [replace(damage, where=Group())], result.context.config)
        judged.history.record(judged.night)
    return folder


@pytest.fixture(scope="module")
def failed(history):
    """Tonight has a third of its records, and a position of the embedding is zeroed."""
    return write_page(history, "failed", night(TONIGHT, "embedding dimension zeroed", records=RECORDS // 3))


def chart(page, title):
    return page.locator(".night", has=page.locator("figcaption", has_text=title)).first


def test_the_page_says_that_the_gate_failed_and_each_command_can_be_copied(visit, failed):
    page = visit(failed)
    assert page.inner_text("#verdict").startswith("The night of Wed 2025-11-19 failed the gate, on volume-change and")
    commands = [
        page.inner_text(f"#{each.get_attribute('data-copy')}") for each in page.locator(".finding [data-copy]").all()
    ]
    assert ["shardwise", "accept", f"{failed.parent}/history", "--as-of", "2025-11-19"] in map(shlex.split, commands)


def test_a_fall_from_a_wide_range_is_marked_as_the_cause(visit, tmp_path):
    for number in range(TONIGHT):
        columns, date = night(number, factor=(1, 3, 2, 4, 1.5)[number % 5])
        judged = audited(columns, tmp_path, date).context.tonight
        judged.history.record(judged.night)
    page = visit(write_page(tmp_path, "fallen", night(TONIGHT, factor=0.001)))
    assert page.inner_text("#verdict").endswith("in amount.")
    assert chart(page, "amount median").locator("circle").last.get_attribute("class") == "failed-here"


def test_the_page_says_that_the_gate_passed(visit, history):
    page = visit(write_page(history, "passed", night(TONIGHT)))
    assert page.inner_text("#verdict") == "The night of Wed 2025-11-19 passed the gate, against 16 earlier nights."
    assert page.locator(".night.changed").count() == 0


def test_earlier_failures_are_written_out_on_a_phone(visit, failed):
    page = visit(failed, width=390)
    damaged, cents, clock = (" ".join(each.split()) for each in page.locator("#failed-nights li").all_inner_texts())
    assert damaged == f"Mon 2025-11-17 failed corrupt-record. {DAMAGE}"
    assert cents.startswith("Fri 2025-11-14 failed drift in amount. The typical magnitude of amount is 2,")
    assert clock.startswith("Thu 2025-11-13 failed drift in event_ts.")
    assert chart(page, "Volume").locator(".dates span").all_inner_texts() == ["2025-11-03", "2025-11-19"]
    assert chart(page, "onerror").locator("figcaption b").inner_text() == MARKUP
    assert page.evaluate(CUT_OFF) == []


def test_a_night_of_the_first_format_says_what_it_can(history):
    columns, date = night(TONIGHT)
    nights = [replace(each, reasons=()) for each in audited(columns, history, date).context.history.earlier.nights]
    said = [each.reasons[0][2] for each in failed_nights(nights, shows_values=True)]
    assert said == [f"It failed on {what}." for what in ("a finding that was not recorded", "amount", "event_ts")]


def test_any_night_can_be_read_by_keyboard_or_by_touch(visit, failed):
    page = visit(failed, width=390, has_touch=True)
    volume, amount = chart(page, "Volume"), chart(page, "amount")
    volume.locator("svg").focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    date, _, rest = volume.locator(".picked").inner_text().partition(": ")
    assert (date, rest.partition(". ")[2]) == ("Mon 2025-11-17", "It failed on corrupt-record.")
    amount.locator(".failed-here").tap()
    assert amount.locator(".picked").inner_text().startswith("Fri 2025-11-14: 2,")
    assert volume.locator(".picked").inner_text() == ""


def test_a_failed_night_lies_outside_the_range_that_it_was_held_to(visit, failed):
    page = visit(failed)
    changed = page.locator(".night.changed")
    captions = changed.locator("figcaption").all_inner_texts()
    assert captions == ["Volume records", "embedding standard deviation at position 5"]
    assert "on Wednesdays" in changed.first.inner_text()
    assert [each.evaluate(IS_IN_BAND) for each in changed.all()] == [False, False]
    assert chart(page, "amount").evaluate(IS_IN_BAND)
    low, high = map(int, re.search(r"usually (\d+) to (\d+)", changed.first.inner_text().replace(",", "")).groups())
    assert 0.9 * RECORDS < low <= high  # A weekend has 60% of that.


def test_timestamps_are_hours_or_dates(visit, failed):
    page = visit(failed)
    assert chart(page, "event_ts hours into the night").locator(".failed-here").count() == 1
    assert "tonight 2023-11-15 " in chart(page, "signup_ts").inner_text()
    assert "1,7" not in page.text_content(".night-grid")
    page.fill("#search", "event_ts")
    assert page.inner_text(".glance .covers").startswith("2025-11-19 0")


def test_no_samples_draws_no_values_and_blames_no_other_figure(visit, history):
    page = visit(write_page(history, "withheld", night(TONIGHT, factor=100), samples=False, fail_on="error"))
    assert page.inner_text("#verdict").endswith("in amount. With --fail-on error, the audit still exits with 0.")
    text = page.text_content("#nights")
    assert "share of one value" in text
    assert [part for part in ("median", "'us'", "magnitude", "hours") if part in text] == []
    assert "drift in amount" in page.inner_text("#failed-nights")
    assert page.locator(".night.changed").count() == chart(page, "amount").locator(".failed-here").count() == 0
    assert "What failed tonight is not this figure" in chart(page, "amount").inner_text()
