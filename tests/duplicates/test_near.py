"""Which records are near copies of each other."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageDraw

from shardwise import Config
from shardwise.duplicates.near import steps
from shardwise.duplicates.near.plan import plan_near
from shardwise.duplicates.near.serial import near_aliases
from shardwise.inputs import find_shards
from shardwise.records.batch import read_batches
from shardwise.state.sampling import Sample
from shardwise.summary.identity_plan import plan_identity
from tests.support.near_copies import PHOTO_EDITS, WORDS, encoded, photo, prose, reworded
from tests.support.records import example, write_shards


@pytest.fixture
def rng():
    return random.Random(0)


@pytest.fixture
def clusters(tmp_path):
    """The numbers of the records in each cluster."""

    def find(records):
        payloads = [example(record | {"id": number}) for number, record in enumerate(records)]
        config, listing = Config(), find_shards(write_shards(tmp_path, payloads[:7], payloads[7:]))
        identity = plan_identity(Sample(listing.shards, config.limits), config)
        batches = [batch for shard in listing.shards for batch in read_batches(shard, config.limits)]
        aliases = near_aliases(plan_near(listing, identity, config), batches)
        targets, is_member = aliases.resolve(np.concatenate([identity.hashes(batch).inputs for batch in batches]))
        return sorted(np.flatnonzero(targets == each).tolist() for each in np.unique(targets[is_member]))

    return find


def texts(values):
    return [{"text": value} for value in values]


def padded(tokens, length=64):
    tokens = [101, *tokens, 102]
    padding = [0] * (length - len(tokens))
    return {"input_ids": tokens + padding, "input_mask": [1] * len(tokens) + padding}


def test_each_edit_of_a_photo_is_found_whatever_describes_it(clusters):
    values = [encoded(photo(seed)) for seed in range(30)]
    values += [edit(photo(seed)) for seed, edit in enumerate(PHOTO_EDITS.values())]
    records = [{"image/encoded": value, "image/width": 64 + len(value) % 9} for value in values]
    assert clusters(records) == [[number, 30 + number] for number in range(len(PHOTO_EDITS))]


def test_blank_and_damaged_pictures_match_nothing(clusters):
    blanks = [encoded(Image.new("L", (40 + level, 40), level)) for level in range(0, 250, 25)]
    damaged = [encoded(photo(0))[:size] for size in (0, 3, 200, 700, 701)]
    assert clusters([{"image": value} for value in [*blanks, *damaged, encoded(photo(0))]]) == []


@pytest.mark.parametrize("ground", [photo(1), Image.new("RGB", (120, 90), "white")], ids=["photo", "white"])
def test_an_object_in_another_place_before_one_background_is_no_copy(clusters, ground):
    def scene(left, top):
        ImageDraw.Draw(image := ground.copy()).ellipse((left, top, left + 20, top + 20), "black")
        return {"image": encoded(image)}

    assert clusters([scene(*place) for place in itertools.product(range(12, 50, 9), range(10, 60, 9))]) == []


def test_a_mask_neither_makes_a_copy_nor_hides_one(clusters):
    masks = [encoded(photo(seed).convert("L").point(lambda level: level // 64), "PNG") for seed in (98, 99)]
    records = [{"pixels": encoded(photo(seed)), "truth": masks[0]} for seed in range(20)]
    assert clusters([*records, {"pixels": PHOTO_EDITS["mirrored"](photo(3)), "truth": masks[1]}]) == [[3, 20]]


def test_a_clip_is_a_copy_only_if_it_ends_alike_too(clusters):
    clips = [range(5), range(5, 10), [0, 1, 2, 3, 11]]
    records = [{"frames": [encoded(photo(seed)) for seed in clip]} for clip in clips]
    assert clusters([*records, {"frames": [PHOTO_EDITS["resized"](photo(seed)) for seed in clips[0]]}]) == [[0, 3]]


def test_case_spacing_and_a_few_words_do_not_hide_a_text(clusters, rng):
    originals = [prose(rng) for _ in range(50)]
    originals += ["Größe und Qualität, ÄRGER über Ελληνικά λόγια", "".join(map(chr, range(0x4E00, 0x4E20)))]
    copies = [f" {originals[0].upper()}\n".replace(" ", "\t "), reworded(rng, originals[1], 3)]
    copies += [originals[2].partition(" ")[2], f"{originals[3]} thanks for reading", originals[4].encode() + b"\xff"]
    copies += [originals[50].lower().replace(",", " ,"), originals[51].replace("\u4e07", "\u5000")]
    expected = [[original, 52 + number] for number, original in enumerate([0, 1, 2, 3, 4, 50, 51])]
    assert clusters(texts(originals + copies)) == expected


def test_empty_and_short_texts_match_nothing(clusters, rng):
    short = ["", " ", "!", "?", "Thank you", "thank you!", "it was really very good", "it was really very bad"]
    assert clusters(texts([*short, *(prose(rng) for _ in range(30))])) == []


def test_links_that_differ_in_one_piece_are_not_texts(clusters):
    assert clusters([{"page": f"https://a.example/b/c/d/e/f/g/h/i/j/k/{word}"} for word in WORDS[:60]]) == []


def test_padding_and_special_tokens_neither_make_lists_alike_nor_hide_a_copy(clusters, rng):
    lists = [rng.choices(range(999, 30000), k=rng.choice([1, 2, 3, 9])) for _ in range(200)]
    lists.append(rng.choices(range(999, 30000), k=40))
    records = [*map(padded, lists), padded(lists[-1][:20] + lists[-1][22:]), padded(lists[-1], 128)]
    assert clusters(records) == [[200, 201, 202]]


def test_lists_of_a_small_alphabet_are_told_apart(clusters, rng):
    lists = [rng.choices(range(4, 24), k=300) for _ in range(100)]
    assert clusters([{"tokens": each} for each in [*lists, [*lists[5][:99], 3, *lists[5][102:]]]]) == [[5, 100]]


@pytest.mark.parametrize("joined", [False, True])
def test_one_passage_with_other_questions_is_no_copy(clusters, rng, joined):
    passages = [prose(rng, 120) for _ in range(20)]
    asked = [(passage, f"what is {prose(rng, 6)}") for passage in passages for _ in range(4)]
    asked.append((reworded(rng, passages[0]), asked[2][1].upper()))
    records = [{"text": " ".join(each)} if joined else {"context": each[0], "question": each[1]} for each in asked]
    assert clusters(records) == [[2, 80]]


def test_one_word_makes_another_question_about_a_picture(clusters):
    asked = [(seed, word) for seed in range(10) for word in WORDS[3 * seed : 3 * seed + 3]]
    records = [
        {"image": encoded(photo(seed)), "question": f"what is the colour of the {word} on the left of it"}
        for seed, word in asked
    ]
    assert clusters([*records, records[0] | {"image": PHOTO_EDITS["greyed"](photo(0))}]) == [[0, 30]]


def test_other_inputs_must_be_equal(clusters, rng):
    records = [{"text": prose(rng), "state": [rng.random() for _ in range(8)]} for _ in range(30)]
    edited = [records[0] | {"text": records[0]["text"].upper()}, records[1] | {"text": records[2]["text"].upper()}]
    assert clusters(records + edited) == [[0, 30]]


@pytest.mark.parametrize("own", [1, 2, 4, 15])
@pytest.mark.parametrize("templates", [1, 5])
def test_a_shared_template_is_no_copy_and_hides_none(clusters, rng, own, templates):
    prompts = [(prose(rng, 300), prose(rng, 8)) for _ in range(templates)]
    values = [f" {prose(rng, own)} ".join(prompts[number % templates]) for number in range(100)]
    assert clusters(texts([*values, values[9].upper()])) == ([[9, 100]] if own > 4 else [])


@pytest.mark.parametrize("others", [0, 1000])
def test_a_large_cluster_stays_whole(clusters, rng, others):
    original = prose(rng, 50)
    values = [reworded(rng, original) for _ in range(1000)] + [prose(rng) for _ in range(others)]
    assert clusters(texts(values)) == [list(range(1000))]


def test_a_crowded_bucket_gives_each_record_a_few_pairs(tmp_path, rng):
    original, config = prose(rng, 50), Config()
    listing = find_shards(write_shards(tmp_path, [example(text=reworded(rng, original, 1)) for _ in range(2000)]))
    plan = plan_near(listing, plan_identity(Sample(listing.shards, config.limits), config), config)
    entries, _ = steps.sketch(plan, next(read_batches(listing.shards[0], config.limits)))
    assert 2000 < sum(len(piece) for _, piece in steps.propose(plan, [each for _, each in entries])) / 16 < 2000 * 20


def test_a_chain_of_small_edits_is_cut_up_and_leaves_none_alone(clusters, rng):
    words = prose(rng, 400).split()
    chain = [" ".join(words[start : start + 50]) for start in range(0, 350, 4)]
    found = clusters(texts(chain + [prose(rng, 9) for _ in range(1500)]))
    assert max(each[-1] - each[0] for each in found) <= 8
    assert Counter(itertools.chain(*found)) == Counter(range(88))


@pytest.mark.parametrize("seed", range(5))
def test_clusters_do_not_depend_on_the_order_or_grouping_of_links(seed):
    rng = np.random.default_rng(seed)
    links = np.unique(np.sort(rng.choice(np.arange(1, 200, dtype=np.uint64), (150, 2))), axis=0)
    links = links[links[:, 0] != links[:, 1]]
    whole = steps.cluster([links.tobytes()])
    parts = steps.cluster(part.tobytes() for part in np.array_split(rng.permutation(links), 7))
    assert (whole.hashes.tolist(), whole.targets.tolist()) == (parts.hashes.tolist(), parts.targets.tolist())
    assert min(Counter(whole.targets.tolist()).values()) > 1
