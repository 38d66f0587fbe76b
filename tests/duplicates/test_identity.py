"""Which records count as the same, and which matches are put down to chance."""

import random

import pytest

from tests.support.records import example, write_shard
from tests.support.running import findings, names, selected

CODES = ("duplicate-records", "split-leakage", "conflicting-labels")
WORDS = ["".join(random.Random(seed).choices("etaoinshrdlu", k=3 + seed % 5)) for seed in range(800)]


def write(folder, **splits):
    for split, records in splits.items():
        write_shard(folder / "data" / split / "part-0", [example(record) for record in records])
    return folder / "data"


def loud(data, **settings):
    found = findings(data, **settings)
    return {each.code: each.count for each in found if each.code in CODES and each.severity != "info"}


INPUTS = {
    "picture": lambda rng: {"pixels": rng.randbytes(300), "width": 10},
    "text": lambda rng: {"review": " ".join(rng.choices(WORDS, k=rng.randint(9, 30)))},
    "tokens": lambda rng: {
        "input_ids": [101, *rng.choices(range(999, 9999), k=(n := rng.randint(9, 20))), 102] + [0] * (20 - n)
    },
    "vector": lambda rng: {"embedding": [rng.random() for _ in range(8)]},
    "table": lambda rng: {f"x{column}": rng.random() for column in range(5)},
}
DISGUISES = {
    "id": lambda rng, row, label: {"uid": f"{rng.getrandbits(80):020x}"},
    "file name": lambda rng, row, label: {"file_name": f"scan_{rng.getrandbits(30)}.png"},
    "counter": lambda rng, row, label: {"row_number": row},
    "digest": lambda rng, row, label: {"source/sha256": f"{rng.getrandbits(256):064x}"},
    "the label's name": lambda rng, row, label: {"species": ("ash", "elm", "oak")[label]},
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("kind", INPUTS)
def test_nothing_but_the_inputs_can_hide_a_copy(tmp_path, kind, disguise):
    rng = random.Random(kind + disguise)
    train, val = ([(INPUTS[kind](rng), rng.randrange(3)) for _ in range(count)] for count in (120, 40))
    train[100], train[101], val[7] = train[3], (train[4][0], (train[4][1] + 1) % 3), train[50]

    def records(split):
        return [
            inputs | {"label": label} | DISGUISES[disguise](rng, row, label)
            for row, (inputs, label) in enumerate(split)
        ]

    found = loud(write(tmp_path, train=records(train), val=records(val)))
    assert found == {"duplicate-records": 2, "split-leakage": 1, "conflicting-labels": 2}


def _short(rng):
    return " ".join(rng.choices(WORDS[:40], [1 / rank for rank in range(1, 41)], k=rng.randint(1, 3)))


HEALTHY = {
    "quiet days": lambda rng, row: {"date": 1_700_000_000 + 86_400 * row, "sales": float(rng.random() < 0.1)},
    "numbered steps": lambda rng, row: {"t": row, **{name: rng.random() * (row % 9 > 2) + 1 for name in "abcd"}},
    "many series": lambda rng, row: {"id": f"s_{row % 300}", "day": row // 300, "sales": int(rng.random() < 0.2)},
    "ratings": lambda rng, row: {
        "user_id": rng.randrange(90),
        "item_id": rng.getrandbits(14),
        "label": rng.randrange(5),
    },
    "described items": lambda rng, row: {
        "user_id": row // 3,
        "plot": " ".join(random.Random(row % 7).choices(WORDS, k=30)),
        "label": rng.randrange(5),
    },
    "categories": lambda rng, row: {name: rng.choice(WORDS[:4]) for name in "abc"} | {"label": rng.randrange(2)},
    "numbered categories": lambda rng, row: {"id": row % 900, "a": rng.choice(WORDS[:9]), "label": rng.randrange(2)},
    "joined attributes": lambda rng, row: dict(zip("abcd", map(float, _product(rng.randrange(700))), strict=True)),
    "cancelled orders": lambda rng, row: (
        {"order_id": row, "kind": "sale"} | {name: rng.random() * (row % 50 > 0) for name in "abcd"}
    ),
    "resets": lambda rng, row: {"observation": _product(row if row % 20 else 0), "action": row % 3, "reward": 0.0},
    "short sentences": lambda rng, row: {"id": row, "text": _short(rng), "label": rng.randrange(2)},
    "padding": lambda rng, row: (
        (INPUTS["tokens"](rng) if row % 5 else {"input_ids": [101, 102] + [0] * 20}) | {"label": rng.randrange(4)}
    ),
}


def _product(number):
    rng = random.Random(number)
    return [rng.random() for _ in range(4)]


@pytest.mark.parametrize("kind", HEALTHY)
def test_matches_that_are_the_nature_of_the_data_get_no_warning(tmp_path, kind):
    rng = random.Random(kind)
    records = [HEALTHY[kind](rng, row) for row in range(1200)]
    data = write(tmp_path, train=records[:900], test=records[900:])
    assert loud(data) == {} == loud(data, duplicates={"enabled": True})


def test_plain_rows_that_were_written_twice_are_no_chance(tmp_path):
    rng = random.Random(0)
    rows = [{"user_id": rng.randrange(300), "item": rng.randrange(3000), "label": 1} for _ in range(200)]
    assert loud(write(tmp_path, train=rows + rows)) == {"duplicate-records": 200}


def test_plain_rows_that_match_only_across_splits_are_no_chance(tmp_path):
    rng = random.Random(0)
    rows = [{"user_id": rng.randrange(900), "item": rng.randrange(9000), "label": 1} for _ in range(1000)]
    assert loud(write(tmp_path, train=rows[:800], test=rows[770:])) == {"split-leakage": 30}


@pytest.fixture
def leaky(tmp_path):
    rng = random.Random(1)
    train, val = ([INPUTS["text"](rng) | {"label": 0} for _ in range(count)] for count in (60, 90))
    train[30] = train[31] = val[5]
    train[40], train[41], train[42] = train[1] | {"label": 1}, train[1], train[2]
    return write(tmp_path, train=train, val=val)


def test_a_leak_is_an_error_only_when_every_record_was_compared(leaky):
    (guessed,), (exact,) = (findings(leaky, "split-leakage", duplicates={"enabled": on}) for on in (False, True))
    assert (guessed.severity, exact.severity, guessed.message) == ("warning", "error", exact.message)
    assert [(at.shard.split("/")[-2], at.record) for at in exact.examples] == [("val", 5), ("train", 30)]
    assert "compared by review, and not by label" in exact.message


def test_each_finding_names_its_own_records(leaky):
    def rows(code):
        return sorted(record for _, record in selected(leaky, code))

    assert rows("split-leakage") == [30, 31]  # Although train is the smaller split.
    assert rows("conflicting-labels") == [1, 40, 41]
    assert rows("duplicate-records") == [31, 40, 41, 42]


def test_keys_that_different_records_share_bring_no_advice_to_drop_them(tmp_path):
    rng = random.Random(2)
    records = [INPUTS["picture"](rng) | {"patient_id": row % 9, "label": row % 2} for row in range(60)]
    data = write(tmp_path, train=records[:40], val=records[40:])
    found = [each for each in findings(data, duplicates={"keys": "patient_id"}) if each.code in CODES]
    assert {each.code for each in found} == {"duplicate-records", "split-leakage"}
    assert not any("fix.yaml" in each.fix or "dedupe" in each.fix for each in found)
    assert names(found[0].shards) == ["part-0"]
