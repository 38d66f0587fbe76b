import random

import numpy as np
import pytest
from PIL import Image

from shardwise import Config, find_shards
from shardwise.records.batch import read_batches
from shardwise.state.sampling import Sample
from shardwise.summary.empty_plan import plan_empty_records
from tests.support.media import encoded, image
from tests.support.records import empty, example, write_shards
from tests.support.running import findings, result_of, selected
from tests.support.sequences import STYLES, WIDTH, Style, words, write_records

CODE, RECORDS = "degenerate-record", 40


def found(data, **settings):
    return [(each.severity, each.count) for each in findings(data, CODE, **settings)]


def taken(data, **settings):
    return sorted(record for _, record in selected(data, CODE, **settings))


def drops_unread(data):
    return any(problem.safe_reject for problem in result_of(data).problems if problem.code == CODE)


def planted(folder, sound, faulty, rows):
    rng = random.Random(0)
    return write_records(folder, [(faulty if row in rows else sound)(rng) for row in range(RECORDS)])


def empty_rows(data):
    shards, config = find_shards(data).shards, Config()
    plan = plan_empty_records(Sample(shards, config.limits), config)
    return [row for batch in read_batches(shards[0], config.limits) for row in np.flatnonzero(plan.mask(batch))]


@pytest.mark.parametrize("name", STYLES)
def test_records_of_only_special_tokens_are_found_at_every_rate(tmp_path, name):
    style = STYLES[name]
    for rows in ([], [7], list(range(36)), list(range(RECORDS))):
        data = planted(
            tmp_path / str(len(rows)), lambda rng: style.record(words(rng)), lambda _: style.record([]), rows
        )
        assert found(data) == [("warning", len(rows))] * bool(rows)
        assert empty_rows(data) == rows


@pytest.mark.parametrize(
    "repeat",
    [
        lambda rng: words(rng, 1) * 40,
        lambda rng: (words(rng, 2) * 20)[:39],
        lambda rng: words(rng, 7) * 6,
        lambda rng: rng.choices(words(rng, 3), k=40),
    ],
)
def test_repeats_are_found_at_every_rate(tmp_path, repeat):
    for style in (STYLES["BERT"], Style("text", None, (), (), width=0)):
        for rows in ([3, 20], range(RECORDS)):
            sound, faulty = (lambda rng, s=style: s.record(words(rng))), (lambda rng, s=style: s.record(repeat(rng)))
            data = planted(tmp_path / f"{style.tokens}{len(rows)}", sound, faulty, rows)
            assert found(data) == [("warning", len(rows))]


def test_a_long_repeat_may_have_a_prefix(tmp_path):
    def looping(rng):
        return {"text": words(rng, 5) + words(rng, 3) * 50}

    assert taken(planted(tmp_path, lambda rng: {"text": words(rng, 155)}, looping, [30])) == [30]


def test_short_texts_refrains_and_underlined_headings_are_sound(tmp_path):
    def short(rng):
        return Style().record(
            rng.choice([words(rng, 1), words(rng, 1) * 3, words(rng, 9) * 3, [*words(rng, 1), *[118] * 40]])
        )

    assert not found(planted(tmp_path, lambda rng: Style().record(words(rng)), short, range(0, RECORDS, 3)))


@pytest.mark.parametrize(
    ("name", "kept", "masked"), [("labels", 555, -100), ("tags_label", 3, -1), ("loss_mask", 1, 0)]
)
def test_records_with_every_label_masked_are_found_but_are_not_empty(tmp_path, name, kept, masked):
    def record(rng, answer=3):
        labels = [masked] * 4 + [kept] * answer
        return Style().record(words(rng)) | {name: Style().padded(labels, masked)}

    for rows in ([19], range(RECORDS)):
        data = planted(tmp_path / str(len(rows)), record, lambda rng: record(rng, 0), rows)
        assert (taken(data), empty_rows(data)) == (list(rows), [])


def test_a_record_with_two_faults_is_counted_once(tmp_path):
    def record(ids):
        return Style().record(ids) | {"labels": Style().padded(ids, -100)}

    data = planted(tmp_path, lambda rng: record(words(rng)), lambda _: record([]), [5])
    assert [(each.code, each.count) for each in findings(data) if each.severity != "info"] == [(CODE, 1)]


def test_fillers_are_no_fault_and_are_still_empty(tmp_path):
    filler = {"input_ids": [0] * WIDTH, "attention_mask": [0] * WIDTH, "is_real_example": 0}
    data = planted(
        tmp_path, lambda rng: Style().record(words(rng)) | {"is_real_example": 1}, lambda _: filler, [38, 39]
    )
    assert (found(data), empty_rows(data)) == ([], [38, 39])


def test_an_unpadded_list_of_no_tokens_is_empty(tmp_path):
    assert taken(planted(tmp_path, lambda rng: {"tokens": words(rng)}, lambda _: {"tokens": empty("int64")}, [4])) == [
        4
    ]


def test_tokens_in_a_feature_list_are_judged(tmp_path):
    rng = random.Random(0)
    texts = [[101, *words(rng, 9 * (row != 6)), 102] for row in range(RECORDS)]
    assert taken(write_shards(tmp_path, [example({"label": 1}, {"tokens": text}) for text in texts])) == [6]


def gauss(rng, count=24):
    return [rng.gauss(0, 1) for _ in range(count)]


@pytest.mark.parametrize(
    ("name", "sound", "zeros"),
    [
        ("embedding", gauss, [0.0] * 24),
        ("x", lambda rng: [rng.random() for _ in range(24)], [-0.0] * 24),
        ("pixels", lambda rng: [rng.choice([0, 0, 0, 200, 90]) for _ in range(64)], [0] * 64),
        ("image_raw", lambda rng: rng.randbytes(64), bytes(64)),
    ],
)
def test_vectors_of_zeros_are_found_at_every_rate(tmp_path, name, sound, zeros):
    for rows in ([11], range(RECORDS - 1), range(RECORDS)):
        data = planted(tmp_path / str(len(rows)), lambda rng: {name: sound(rng)}, lambda _: {name: zeros}, rows)
        assert found(data) == [("warning", len(rows))]


def test_one_empty_input_among_others_is_a_note(tmp_path):
    def record(rng):
        return Style().record(words(rng)) | {"embedding": gauss(rng)}

    data = planted(tmp_path, record, lambda rng: record(rng) | {"embedding": [0.0] * 24}, [2])
    assert (found(data), empty_rows(data)) == ([("info", 1)], [])


@pytest.mark.parametrize(
    ("columns", "severity", "is_dropped"), [(0, "warning", True), (1, "warning", False), (5, "info", False)]
)
def test_only_records_with_nothing_else_are_dropped_unread(tmp_path, columns, severity, is_dropped):
    def record(rng):
        return {"embedding": gauss(rng), "label": rng.randrange(2)} | {f"c{n}": rng.random() for n in range(columns)}

    data = planted(tmp_path, record, lambda rng: record(rng) | {"embedding": [0.0] * 24}, [2])
    assert (found(data), drops_unread(data)) == ([(severity, 1)], is_dropped)


def test_an_unlabelled_split_is_not_dropped_unread(tmp_path):
    rng = random.Random(0)
    for split, records, label in [("train", RECORDS, 555), ("test", 3, -100)]:
        labels = {"labels": Style().padded([label] * 5, -100)}
        write_records(tmp_path / split, [Style().record(words(rng)) | labels for _ in range(records)])
    assert (found(tmp_path), drops_unread(tmp_path)) == ([("warning", 3)], False)


def readings(rng):
    level = rng.uniform(300, 3000)
    return [level + rng.gauss(0, 20) for _ in range(24)]


NATURAL_ZEROS = {
    "multi-hot": (lambda rng: {"tag_vector": [float(rng.random() < 0.3) for _ in range(24)]}, {}),
    "sparse counts": (lambda rng: {"v": [rng.choice([0, 0, 0, 1, 400]) for _ in range(24)]}, {}),
    "readings": (lambda rng: {"v": readings(rng)}, {}),
    "whole readings": (lambda rng: {"inputs": list(map(int, readings(rng)))}, {}),
    "noise by the day": (lambda rng: {"v": [rng.random() for _ in range(24)]}, {"date": "2026-03-01"}),
    "amounts": (lambda rng: {"rain": [rng.expovariate(0.2) for _ in range(24)]}, {}),
    "counts": (lambda rng: {"sales": words(rng, 24)}, {}),
    "a user's history": (lambda rng: {"seen": Style(width=32).padded(words(rng), 0)}, {"user_id": 5}),
    "an action": (lambda rng: {"action": gauss(rng)}, {"reward": 1.0, "observation": [1.5] * 9}),
    "a position": (lambda rng: {"v": gauss(rng, 3)}, {}),
}


@pytest.mark.parametrize("name", NATURAL_ZEROS)
def test_zeros_are_no_fault_where_they_are_natural(tmp_path, name):
    sound, beside = NATURAL_ZEROS[name]

    def quiet(rng):
        return {key: [0 * value for value in values] for key, values in sound(rng).items()} | beside

    data = planted(tmp_path, lambda rng: sound(rng) | beside, quiet, range(0, RECORDS, 7))
    assert (found(data), empty_rows(data)) == ([], [])


def test_the_last_step_of_an_episode_is_no_fault(tmp_path):
    steps = [
        {"embedding": [float(row % 10 < 9 and row != 3) * (row + 0.5)] * 9, "is_last": int(row % 10 == 9)}
        for row in range(RECORDS)
    ]
    assert taken(write_records(tmp_path, steps)) == [3]


def test_blank_texts_are_empty_and_are_reported_once(tmp_path):
    data = planted(tmp_path, lambda rng: {"text": " ".join(map(str, words(rng)))}, lambda _: {"text": " \n"}, [8, 9])
    assert ([each.code for each in findings(data)], empty_rows(data)) == (["blank-value"], [8, 9])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("format", "options"), [("JPEG", {"quality": 100}), ("PNG", {"compress_level": 0}), ("BMP", {})]
)
def test_blank_pictures_are_found_under_decode_and_empty_masks_are_not(tmp_path, format, options):
    pixels, size = np.random.default_rng(0), (120, 90)
    photos = [image(pixels, format, size) for _ in range(RECORDS)]
    photos[3] = encoded(Image.new("RGB", size), format, **options)
    photos[9] = encoded(Image.new("RGB", size, (30, 200, 90)), format, **options)
    (dotted := Image.new("RGB", size)).putpixel((50, 50), (255, 255, 255))
    photos[12] = encoded(dotted, format, **options)
    data = write_records(tmp_path, [{"image": photo, "seg": encoded(Image.new("L", size))} for photo in photos])
    assert (found(data), found(data, decode=True), taken(data, decode=True)) == ([], [("warning", 2)], [3, 9])
