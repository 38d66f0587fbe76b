"""blank-value, constant-feature, rare-spelling and unshuffled"""

import random

import pytest

from shardwise import Config, find_shards
from shardwise.checks.inspection import context_for
from shardwise.checks.planning import plan_profiles
from shardwise.outputs.report.result import check_shards
from shardwise.records.batch import Batch, read_batches
from shardwise.records.source import read_chunks
from shardwise.state.profiling import merge_profiles
from shardwise.state.shard import profile_shard
from tests.support.datasets import ANIMALS, CLASS, detections, episodes, places, sentences, table, written
from tests.support.records import empty
from tests.support.running import findings, profiles, report_of, selected


def test_episodes_with_only_empty_instructions_are_noted(tmp_path):
    records = episodes()
    for record in records[::3]:
        record["steps/language_instruction"] = [""] * len(record["steps/is_first"])
    records[1]["steps/language_instruction"][0] = ""
    [found] = findings(written(tmp_path, records))
    assert (found.code, found.severity, found.count, places(found)) == (
        "blank-value",
        "info",
        20,
        list(range(0, 30, 3)),
    )


def test_blanks_are_found_among_steps_and_other_kinds(tmp_path):
    steps = [["a", "b"], [" ", empty("bytes"), ["\t\n", ""]], [empty("bytes")], [1, ""], [1, ["", "a"]]]
    [found] = findings(written(tmp_path, [{"lists": {"x": each}} for each in steps]), "blank-value")
    assert (found.feature_lists, places(found)) == (("x",), [1, 3])


def test_placeholders_and_empty_buffers_are_not_blank_text(tmp_path):
    records = [{"image/source_id": "", "caption": "", "points": b"\0\xff" * (row % 3)} for row in range(30)]
    [found] = findings(written(tmp_path, records))
    assert (found.features, "--reject" in found.fix) == (("caption",), False)


def test_many_columns_with_blanks_share_one_note(tmp_path):
    records = [{f"c{column}": "" if row <= column else f"v{row}" for column in range(9)} for row in range(30)]
    [found] = findings(written(tmp_path, records))
    assert (len(found.features), "most often c8 (9 records)" in found.message) == (9, True)


@pytest.mark.parametrize("other", [{}, {"image/source_id": ""}])
def test_blanks_in_many_columns_are_the_records_that_are_rejected(tmp_path, other):
    records = [{f"c{n}": "" if row in (n, n + 1) else f"v{row}" for n in range(6)} | other for row in range(30)]
    found = findings(written(tmp_path, records), "blank-value")
    assert {row for _, row in selected(tmp_path, "blank-value")} == set(range(7))
    assert {row for _, row in selected(tmp_path, "blank-value:c3")} == {3, 4}
    assert [each.count for each in found] == ([2] * 6 if other else [7])


@pytest.mark.parametrize("name", ["click_count", "conversion_rate", "petal_width", "payment_type", "body_weight"])
def test_a_name_does_not_excuse_a_constant(tmp_path, name):
    [found] = findings(written(tmp_path, [{name: 3, "x": row / 7} for row in range(30)]))
    assert (found.code, found.features) == ("constant-feature", (name,))


def test_a_flag_for_padding_records_and_a_repeated_tag_are_not_constants(tmp_path):
    records = [{"is_real_example": 1, "segment_ids": [0] * 20, "tags": ["a"] * (1 + row % 4)} for row in range(30)]
    assert findings(written(tmp_path, records), "constant-feature") == []


@pytest.mark.parametrize(
    ("usual", "other", "count", "is_safe"),
    [("Cash", "cash ", 9, True), ("Cash", "cash", 120, False), ("mW", "MW", 3, False), ("US", "US ", 3, True)],
)
def test_a_spelling_is_repaired_unread_only_if_it_is_clearly_wrong(tmp_path, usual, other, count, is_safe):
    report = report_of(written(tmp_path, [{"x": other if row < count else usual} for row in range(300)]))
    assert [found.count for found in report.findings if found.code == "rare-spelling"] == [count]
    assert ("commented out" not in report.findings[0].fix) == is_safe


def test_constant_numbers_strings_vectors_and_blobs_share_one_note(tmp_path):
    constant = {"age": 0, "city": "Oslo", "embedding": [0.5, 0.25], "lists": {"speed": [0.1, 0.1]}}
    records = [
        each | constant | {"steps/observation/depth": [bytes(300)] * len(each["steps/is_first"])} for each in episodes()
    ]
    [found] = findings(written(tmp_path, records, shards=3))
    assert (found.code, found.count, found.feature_lists) == ("constant-feature", 0, ("speed",))
    assert found.message == (
        "In all 60 records, age is always 0, city is always 'Oslo', embedding is always the same vector, speed"
        " (feature list) is always 0.1 and steps/observation/depth is always the same raw 300 B."
    )
    assert not {"Oslo", "0.1"} & set(findings(tmp_path, samples=False)[0].message.replace("'", " ").split())


@pytest.mark.parametrize(("usual", "other"), [("Oslo", "Olso"), ("Oslo", "Rome "), ([0.5, 1.0], [0.5, 2.0]), (1, 2)])
def test_one_other_value_past_the_sample_is_enough_to_vary(tmp_path, usual, other):
    records = [{"x": other if row == 3500 else usual} for row in range(3600)]
    assert findings(written(tmp_path, records), "constant-feature") == []


def test_what_is_rightly_constant_is_not_noted(tmp_path):
    usual = {"image/format": "jpeg", "image/shape": [3, 3, 3], "sampleRate": 16000, "example_weight": 1.0}
    records = [each | usual | {CLASS + "label": 1, CLASS + "text": "cat"} for each in detections(objects=[1])]
    records = [each | {"one_hot_red": 1.0} if row % 2 else each for row, each in enumerate(records)]
    assert findings(written(tmp_path, records)) == []


@pytest.mark.parametrize("rows", [(4, 250), (3300, 3900)])
def test_rare_spellings_are_located_within_the_sample_and_past_it(tmp_path, rows):
    records = [{"payment": ["Cash", "Credit Card", "Prepaid"][row % 3]} for row in range(4000)]
    records[rows[0]]["payment"], records[rows[1]]["payment"], records[9]["payment"] = "Cash ", "credit card", "Cheque"
    [found] = findings(written(tmp_path, records))
    assert (found.code, found.count, places(found)) == ("rare-spelling", 2, list(rows))
    assert "'Cash ' for 'Cash' (1 record) and 'credit card' for 'Credit Card' (1 record)" in found.message
    assert "Cash" not in findings(tmp_path, samples=False)[0].message


def test_a_category_that_the_sample_lacks_has_spellings_too(tmp_path):
    records = [{"blob": bytes([row]) * 20_000, "lists": {"kind": [ANIMALS[row // 40]] * 2}} for row in range(120)]
    records[100]["lists"]["kind"][1] = "HEN"
    assert places(*findings(written(tmp_path, records), "rare-spelling")) == [100]


@pytest.mark.parametrize(("repeats", "copies"), [(2, 1), (1, 8)])
def test_repeated_records_do_not_make_every_rare_value_worth_counting(tmp_path, repeats, copies):
    rng = random.Random(0)
    records = [{"city": f"city {int(rng.paretovariate(0.5))}"} for _ in range(4000)]
    for copy in range(copies):
        written(tmp_path / str(copy), [record for record in records for _ in range(repeats)])
    listing = find_shards(tmp_path)
    plan = plan_profiles(listing, Config())
    profile = profile_shard(read_batches(listing.shards[0], plan.limits), plan)
    assert [key for key in profile.profile.rules if key.code == "rare-spelling"] == []


def test_the_file_names_of_large_records_are_not_counted_as_categories(tmp_path):
    listing = find_shards(written(tmp_path, [{"blob": bytes(6000), "name": f"{row}.jpg"} for row in range(200)]))
    plan = plan_profiles(listing, Config())
    profile = profile_shard(read_batches(listing.shards[0], plan.limits), plan)
    assert [key for key in profile.profile.rules if key.code == "rare-spelling"] == []


def test_wide_records_of_ids_are_counted_for_few_features_and_categories_come_first(tmp_path):
    records = [
        {f"id{n:03d}": f"{n}-{row}" for n in range(100)} | {"blob": bytes(150_000), "pet": ANIMALS[row // 20]}
        for row in range(60)
    ]
    records[50]["pet"] = ANIMALS[2].upper()
    [profile] = profiles(written(tmp_path, records))
    assert len({key.features for key in profile.profile.rules if key.code == "rare-spelling"}) == 20
    report = report_of(tmp_path)
    assert [places(found) for found in report.findings if found.code == "rare-spelling"] == [[50]]
    assert ["too few records" in each.reason for each in report.not_compared if each.code == "rare-spelling"] == [True]


def test_words_and_ids_are_not_noted(tmp_path):
    records = [each | {"id": f"{'aA'[row % 2]}{row // 2}"} for row, each in enumerate(sentences())]
    assert findings(written(tmp_path, records), "rare-spelling") == []


def in_order(name, values, seed=0):
    rng = random.Random(seed)
    return [{name: value, "x": rng.random()} for value in values]


SORTED = {
    "in one shard": ("label", [row // 50 for row in range(2000)], 1),
    "one class a shard": ("image/class/label", [row // 100 for row in range(500)], 5),
    "each shard by itself": ("target", [row % 200 // 50 for row in range(800)], 4),
    "mixed within each shard": ("label", [row // 300 * 10 + random.Random(row).randrange(10) for row in range(900)], 3),
    "by name, and not ascending": ("species", [ANIMALS[row // 30] for row in range(150)], 1),
    "rare positives last": ("y", [0.0] * 4750 + [1.0] * 250, 7),
    "but for a few": ("label", [row // 100 if row != 30 else 17 for row in range(2000)], 1),
}


@pytest.mark.parametrize("case", SORTED)
def test_sorted_records_get_one_note(tmp_path, case):
    name, values, shards = SORTED[case]
    [found] = findings(written(tmp_path, in_order(name, values), shards))
    assert (found.code, found.features, "shuffle them" in found.fix) == ("unshuffled", (name,), True)


@pytest.mark.parametrize(("classes", "records", "shards"), [(2, 30, 1), (2, 60, 30), (900, 900, 9), (3, 40, 4)])
def test_shuffled_records_get_none(tmp_path, classes, records, shards):
    for seed in range(10):
        values = random.Random(seed).choices(range(classes), range(1, classes + 1), k=records)
        assert findings(written(tmp_path / str(seed), in_order("label", values), shards), "unshuffled") == []


def test_the_order_of_dates_and_of_evaluation_splits_does_not_matter(tmp_path):
    by_day = in_order("day", [row // 40 for row in range(400)])
    assert findings(written(tmp_path / "days", by_day), "unshuffled") == []
    labels = written(tmp_path / "labels", in_order("label", [row // 40 for row in range(400)]))
    assert findings({"validation": labels}, "unshuffled") == []


def test_findings_do_not_depend_on_where_batches_end(tmp_path):
    records = [each | {"label": row // 40, "city": "Oslo"} for row, each in enumerate(detections(400, objects=[2, 3]))]
    records[7]["image/filename"], records[300]["country"] = "", "us"
    records[90]["image/object/difficult"].pop()
    records[200][CLASS + "text"][0] = "cow"
    records = [{"country": "US"} | each for each in records]
    listing, config = find_shards(written(tmp_path, records)), Config()
    context = context_for(listing, config, plan_profiles(listing, config))
    batches = [Batch(chunk, config.limits) for chunk in read_chunks(listing.shards[0], config.limits, 5000)]
    shards = [profile_shard(batches, context.plan)]
    in_pieces = check_shards(
        shards, context, merge_profiles(shards, config.limits.feature_names)[0], {}
    ).report.findings
    assert (len(batches) > 20, len(in_pieces) >= 5) == (True, True)
    assert list(in_pieces) == findings(tmp_path)


@pytest.mark.parametrize("kind", [table, detections, sentences, episodes])
def test_new_shards_of_the_same_kind_keep_the_plan_and_so_the_stored_state(tmp_path, kind):
    listings = [find_shards(written(tmp_path / str(seed), kind(seed=seed), shards=2)) for seed in range(5)]
    assert len({plan_profiles(listing, Config()).fingerprint for listing in listings}) == 1
