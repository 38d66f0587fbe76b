"""What may differ between a leak's two sides, and what `--dedupe` must leave."""

import random

import pytest

from shardwise import Config
from shardwise.inputs import find_shards
from tests.duplicates.test_identity import INPUTS, WORDS, loud, write
from tests.support import serial
from tests.support.near_copies import PHOTO_EDITS, encoded, photo
from tests.support.running import findings, result_of, selected


def uid(rng):
    return f"{rng.getrandbits(80):020x}"


def deduped(data, out):
    return serial.rewrite_shards(find_shards(data), str(out), None, Config(rewrite={"dedupe": True})).records_duplicate


BESIDE = {
    "source": lambda rng, row: WORDS[row % 3],
    "fetched_at": lambda rng, row: 1_700_000_000 + 977 * row,
    "author": lambda rng, row: f"u{row}",
    "weight": lambda rng, row: rng.random(),
}


@pytest.mark.parametrize("name", BESIDE)
@pytest.mark.parametrize("kind", ["picture", "text", "tokens"])
def test_a_picture_or_text_leaks_whatever_is_beside_it_but_is_no_copy(tmp_path, kind, name):
    rng = random.Random(kind + name)
    inputs = [INPUTS[kind](rng) for _ in range(100)]
    inputs[90], inputs[41] = inputs[5], inputs[6]
    records = [each | {name: BESIDE[name](rng, row), "label": 1} for row, each in enumerate(inputs)]
    data = write(tmp_path, train=records[:80], val=records[80:])
    is_copy = (kind, name) == ("picture", "fetched_at")
    assert loud(data) == {"split-leakage": 1} | ({"duplicate-records": 1} if is_copy else {})
    assert selected(data, "split-leakage") == {("part-0", 5)}
    assert deduped(data, tmp_path / "out") == is_copy


def test_a_picture_with_several_captions_leaks_and_a_new_split_keeps_it_together(tmp_path):
    rng = random.Random(0)
    pictures = [INPUTS["picture"](rng) for _ in range(40)]
    records = [pictures[row // 5] | {"caption": " ".join(rng.choices(WORDS, k=10))} for row in range(200)]
    data = write(tmp_path, train=records[:153], val=records[153:])
    (found,) = findings(data, "split-leakage", duplicates={"enabled": True})
    assert (found.count, found.severity, "another value of caption" in found.message) == (2, "warning", True)
    config = Config(rewrite={"split": {"train": 0.5, "val": 0.5}})
    serial.rewrite_shards(find_shards(data), str(tmp_path / "out"), None, config)
    assert loud(tmp_path / "out") == {}


def _rated(rng, name):
    item = random.Random(number := rng.randrange(400))
    return {name: uid(rng), "item_id": number, "plot": " ".join(item.choices(WORDS, k=20)), "label": rng.randrange(3)}


SOUND = {
    "quiet days": lambda rng, row: (
        {"id": row} | dict.fromkeys("uvwxyz", 3) | {name: rng.random() * (row % 7 > 0) for name in "abcde"}
    ),
    "dropouts": lambda rng, row: {"id": uid(rng)} | {name: rng.random() if row % 40 else -999.0 for name in "abcdef"},
    "idle windows": lambda rng, row: {
        "id": row,
        "load": [rng.random() if row % 20 else 0.3 / (1 + n % 3) for n in range(9)],
    },
    "closed days": lambda rng, row: {name: rng.random() * (row % 7 > 0) for name in "abcde"},
    "fillers": lambda rng, row: INPUTS["tokens"](rng) if row % 9 else {"input_ids": [0] * 22},
    "raters": lambda rng, row: _rated(rng, "rater_id"),
    "uids": lambda rng, row: _rated(rng, "uid"),
    "users": lambda rng, row: _rated(rng, "user_id"),
    "numbered labels": lambda rng, row: {"idx": row % 450, "label": rng.randrange(3)},
}


@pytest.mark.parametrize("kind", SOUND)
def test_equal_readings_and_ratings_get_no_warning_and_survive_dedupe(tmp_path, kind):
    rng = random.Random(kind)
    records = [SOUND[kind](rng, row) for row in range(600)]
    data = write(tmp_path, train=records[:450], val=records[450:])
    assert (loud(data), deduped(data, tmp_path / "out")) == ({}, 0)


@pytest.mark.parametrize("times", [2, 6])
def test_rows_written_again_under_new_ids_are_found_however_often(tmp_path, times):
    rng = random.Random(0)
    rows = [INPUTS["table"](rng) for _ in range(40)] * times
    data = write(tmp_path, train=[each | {"id": uid(rng)} for each in rows])
    assert loud(data) == {"duplicate-records": 40 * (times - 1)}
    assert len(selected(data, "duplicate-records")) == 40 * (times - 1)


TELLING = {
    "a file's name": lambda rng: {"path": f"scans/{uid(rng)}.png"},
    "chinese": lambda rng: {"text": "".join(chr(rng.randrange(0x4E00, 0x5E00)) for _ in range(16))},
    "a gene": lambda rng: {"gene": "".join(rng.choices("ACGT", k=70))},
    "an event": lambda rng: {
        "user_id": (n := rng.randrange(60)),
        "ts": 1_700_000_001 + 9973 * n,
        "aisle": rng.randrange(9999),
    },
}


@pytest.mark.parametrize("kind", TELLING)
def test_small_inputs_can_leak_too(tmp_path, kind):
    rng = random.Random(kind)
    inputs = [TELLING[kind](rng) for _ in range(200)]
    inputs[170] = inputs[9]
    records = [each | {"id": uid(rng), "label": 0} for each in inputs]
    assert loud(write(tmp_path, train=records[:150], val=records[150:])) == {"split-leakage": 1}


def test_a_short_text_leaks_if_its_unique_id_is_the_same_too(tmp_path):
    rng = random.Random(0)
    records = [{"id": uid(rng), "text": " ".join(rng.choices(WORDS[:20], k=2)), "label": 0} for _ in range(200)]
    records[170] = {"id": uid(rng), "text": "see you", "label": 0}
    assert loud(write(tmp_path, train=records[:171], val=records[170:])) == {"split-leakage": 1}


def test_boxes_may_move_with_a_near_copy_but_not_with_an_exact_one(tmp_path):
    pictures = [encoded(photo(number)) for number in range(20)]
    pictures += [next(iter(PHOTO_EDITS.values()))(photo(3)), pictures[4]]
    records = [{"image": each, "objects/bbox": [row / 99, 0.1, 0.8, 0.9]} for row, each in enumerate(pictures)]
    data, near = write(tmp_path, train=records), {"duplicates": {"near": True}}
    assert loud(data, **near) == {"duplicate-records": 2, "conflicting-labels": 2}
    assert selected(data, "conflicting-labels", **near) == {("part-0", 4), ("part-0", 21)}


def test_a_night_keeps_no_hash_of_a_phone_number(tmp_path):
    def hashes(name, note):
        data = write(tmp_path / name, train=[{"phone": f"+1 415 555 01{row:02}"} | note for row in range(30)])
        result = result_of(data, history=tmp_path / "history", statistics={"enabled": False})
        return result.context.dataset.whole.hashes.hashes

    assert len(hashes("bare", {})) == 0
    assert len(hashes("long", {"note": "word " * 30})) == 30
