"""What report.html says of awkward data is true, and is plain English."""

import json
import re
import shlex

import pytest

from tests.report.pages import NANOSECONDS, commands, open_row
from tests.support.records import example, write_shards
from tests.support.running import findings, shardwise


def glance(page, name):
    page.fill("#search", name)
    return page.locator(".glance").first


def rows(within):
    return [text.split() for text in within.locator(".top tr").all_inner_texts()]


def bar_heights(within):
    path = within.locator(".histogram .solid").get_attribute("d")
    return [float(bottom) - float(top) for bottom, top in re.findall(r"M[\d.]+ ([\d.]+)V([\d.]+)", path)]


def test_always_is_true_of_this_audit(visit, numbers):
    page = visit(numbers)
    assert glance(page, "version").inner_text() == "always 7"
    assert glance(page, "bonus").inner_text() == "2 wherever it has a value"
    assert glance(page, "tract").inner_text() == "no values"
    assert " ".join(glance(page, "mixed").inner_text().split()) == "3.5 100% float only: 3,000 of 4,000 records"


def test_few_values_are_listed_with_their_shares(visit, numbers):
    page = visit(numbers)
    assert rows(glance(page, "sentinel")) == [["-999", "0.3%"], *([str(value), "19.9%"] for value in range(5))]
    assert [label for label, _ in rows(glance(page, "even"))] == ["0", "2", "4"]


def test_outliers_and_values_that_are_not_finite_are_apart(visit, numbers):
    page = visit(numbers)
    assert rows(glance(page, "age")) == [["-999", "0.3%"]]
    assert glance(page, "age").locator("figcaption span").all_inner_texts() == ["≤ 0", "100"]
    assert rows(glance(page, "ratio")) == [["infinity", "0.3%"], ["NaN", "0.3%"]]
    assert glance(page, "ratio").locator("figcaption span").all_inner_texts() == ["0", "1"]


def test_each_of_two_sentinels_has_its_row(visit, numbers):
    page = visit(numbers)
    assert rows(glance(page, "level")) == [["-999", "0.3%"], ["-1", "0.5%"]]
    assert glance(page, "level").locator("figcaption span").all_inner_texts() == ["1,000", "1,049"]
    (_, common), (label, rare) = rows(glance(page, "wait"))  # Its counts are estimates.
    assert (common, label, float(rare[:-1])) == ("10.0%", "-1", pytest.approx(5, abs=1))


def test_what_is_off_the_chart_is_this_audits_own(visit, numbers):
    page = visit(numbers)
    assert rows(glance(page, "fare")) == [["500", "to", "509", "0.3%"]]
    assert rows(open_row(page, "fare").locator(".apart"))[-1] == ["500", "to", "9,004", "0.3%", "0.3%"]


def test_values_that_only_the_baseline_has_are_said_to_be_its(visit, numbers):
    page = visit(numbers)
    assert "Values, in baseline only" in open_row(page, "tract").locator("h3").all_inner_texts()
    assert "Values" in open_row(page, "even").locator("h3").all_inner_texts()


def test_equal_classes_have_equal_bars(visit, numbers):
    page = visit(numbers)
    for name, bars in [("class", 37), ("word", 24)]:
        heights = bar_heights(glance(page, name))
        assert len(heights) == bars
        assert min(heights) > 0.97 * max(heights)
    assert len(open_row(page, "class").locator(".top th[scope=row]").all()) == 37


def test_nanoseconds_are_written_in_full(visit, numbers):
    page = visit(numbers)
    ends = [f"{NANOSECONDS:,}", f"{NANOSECONDS + 3999 * 10**6:,}"]
    assert glance(page, "time").locator("figcaption span").all_inner_texts() == ends
    figures = open_row(page, "time").locator(".figures tr")
    assert [figures.filter(has_text=end).locator("td").first.inner_text() for end in ("Least", "Greatest")] == ends


def test_a_vector_has_its_positions(visit, numbers):
    assert "Constant at 1 position: 1." in open_row(visit(numbers), "embedding").inner_text()


def test_messages_are_english(visit, numbers):
    text = visit(numbers).text_content("main")
    assert "It has gone from the dataset." in text
    assert "In the baseline the dataset had 2,000 records, and now it has 4,000" in text
    assert re.search(r"is 7\d,\d{3} .*; in the baseline, 10\d,\d{3} \(80% from 10\d,\d{3} to 10\d,\d{3}\)", text)
    assert not re.search(r"\de\+\d|(from|split|in|In) all[ .,:]", text)


def test_chance_is_blamed_only_where_it_is_likely(tmp_path):
    names = dict.fromkeys(map(str, range(40)), 1)
    write_shards(tmp_path / "unlikely", [example(names, x=1)] * 2, [example(x=1)] * 500)
    write_shards(tmp_path / "likely", [example(names, x=1)] * 2, [example(names, x=1), example(x=1)] * 250)
    (unlikely,), (likely,) = (findings(tmp_path / name, "presence-conflict") for name in ("unlikely", "likely"))
    assert unlikely.message.endswith("Too few records show the difference to make it an error.")
    assert likely.message.endswith("Chance could explain the difference.")


def test_a_shard_with_a_finding_is_never_said_to_have_none(visit, rides):
    page = visit(rides)
    page.locator("#map .cell").first.click()
    assert "<b>$(odd): its features have type-conflict" in page.inner_text("#readout")
    assert page.locator("#map .odd [title*='no finding']").count() == 0


def test_every_command_prints_a_record(visit, numbers):
    card = visit(numbers).locator(".group", has_text="corrupt-record")
    assert re.search(
        r"Record 10, at byte [\d,]+ of part-1. This prints the last sound record before", card.inner_text()
    )
    assert card.locator(".command code").inner_text() in commands(numbers)
    for command in commands(numbers):
        ran = shardwise(*shlex.split(command)[1:])
        assert (ran.status, json.loads(ran.out)["record"]) == (0, int(command.split()[-1]))
