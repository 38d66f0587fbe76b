import random
import statistics

import pytest

from shardwise.records.tally import Location, Tally
from shardwise.state.incremental.shard_state import pack_shard, unpack_shard
from shardwise.state.sequences import TrueLengths
from tests.support.records import example, write_shards
from tests.support.running import findings, profiles, report_of
from tests.support.sequences import STYLES, WIDTH, Style, words, write_records

CODE, RECORDS = "padding-mismatch", 40
MASKED = [name for name, style in STYLES.items() if style.mask and style.width]


def mismatches(folder, records):
    return [(list(each.features), each.count) for each in findings(write_records(folder, records), CODE)]


def texts():
    rng = random.Random(0)
    return [words(rng) for _ in range(RECORDS)]


@pytest.mark.parametrize("name", MASKED)
def test_a_mask_that_keeps_the_padding_is_found_at_every_rate(tmp_path, name):
    style = STYLES[name]
    for count in (0, 1, 25, RECORDS):
        records = [
            style.record(text) | ({style.mask: [1] * WIDTH} if row < count else {}) for row, text in enumerate(texts())
        ]
        assert mismatches(tmp_path / str(count), records) == [([style.mask], count)] * bool(count)


@pytest.mark.parametrize("count", [1, RECORDS])
@pytest.mark.parametrize(
    "change", [lambda mask: [*mask[1:], 0], lambda mask: [1, *mask[:-1]], lambda mask: [1 - bit for bit in mask]]
)
def test_a_mask_that_is_off_by_one_or_inverted_is_found(tmp_path, change, count):
    records = [Style().record(text) for text in texts()]
    for record in records[:count]:
        record["attention_mask"] = change(record["attention_mask"])
    assert mismatches(tmp_path, records) == [(["attention_mask"], count)]


OTHER_FEATURES = {
    "loss_mask": lambda size: [1] * (size - 3),
    "mask": lambda size: [0] * 4 + [1] * (size - 4),
    "prefix_mask": lambda size: [1] * (size // 2),
    "masked_lm_weights": lambda size: [1.0] * 5,
    "token_type_ids": lambda size: [0] * 4 + [1] * (size - 4),
    "segment_ids": lambda size: [0],
    "special_tokens_mask": lambda size: [1] * WIDTH,
    "global_attention_mask": lambda size: [1],
    "paddings": lambda size: [0.0] * size + [1.0] * (WIDTH - size),
    "length": lambda size: size - 2,
    "prompt_length": lambda size: size // 2,
    "text_length": lambda size: size * 5,
    "max_seq_length": lambda size: WIDTH,
}


def test_other_masks_and_lengths_are_no_fault(tmp_path):
    def beside(values):
        return Style().padded(values, 0 * values[0]) if isinstance(values, list) else values

    others = [{name: beside(make(len(text) + 2)) for name, make in OTHER_FEATURES.items()} for text in texts()]
    assert not mismatches(tmp_path, [Style().record(text) | more for text, more in zip(texts(), others, strict=True)])


@pytest.mark.parametrize("name", ["BERT", "GPT-2", "Llama on the left"])
@pytest.mark.parametrize("count", [0, 1, RECORDS])
def test_a_length_that_counts_the_padding_is_found(tmp_path, name, count):
    style = STYLES[name]
    records = [style.record(text) for text in texts()]
    for row, record in enumerate(records):
        record["length"] = WIDTH if row < count else sum(record[style.mask])
    records.append(style.record(words(random.Random(1), 90)) | {"length": 92})
    assert mismatches(tmp_path, records) == [(["length"], count)] * bool(count)


def test_runs_of_spaces_in_a_stream_of_text_are_not_padding(tmp_path):
    rng = random.Random(0)
    stream = [token for _ in range(400) for token in [*words(rng, 6), *[220] * rng.choice([0, 4, 12])]]
    chunks = [stream[start : start + WIDTH] for start in range(0, len(stream) - WIDTH, WIDTH)]
    report = report_of(write_records(tmp_path, [{"input_ids": ids, "attention_mask": [1] * WIDTH} for ids in chunks]))
    assert (report.findings, report.notes, report.features["input_ids"].tokens.pad_id) == ([], [], None)


def test_each_mask_is_held_to_its_own_tokens(tmp_path):
    first, second = Style("a_ids", "a_attention_mask"), Style("b_ids", "b_attention_mask")
    records = [first.record(one) | second.record(other) for one, other in zip(texts(), texts()[::-1], strict=True)]
    records[4]["b_attention_mask"] = [1] * WIDTH
    assert mismatches(tmp_path, records) == [(["b_attention_mask"], 1)]


def test_packed_sequences_are_held_to_their_segments_and_are_not_truncated(tmp_path):
    rng, records = random.Random(0), []
    for _ in range(RECORDS):
        parts = [[*words(rng), 1] for _ in range(2)]
        ids, segments = (parts[0] + parts[1])[:WIDTH], ([1] * len(parts[0]) + [2] * len(parts[1]))[:WIDTH]
        records.append({"targets": Style().padded(ids, 0), "targets_segmentation": Style().padded(segments, 0)})
    records[6]["targets_segmentation"][3:] = [0] * (WIDTH - 3)
    report = report_of(write_records(tmp_path, records))
    assert [(each.code, each.count) for each in report.findings] == [(CODE, 1)]
    assert report.features["targets"].tokens.is_packed
    assert not any("truncated" in note for note in report.notes)


@pytest.mark.parametrize("name", MASKED)
def test_the_report_gives_true_lengths_and_the_records_that_are_full(tmp_path, name):
    style, all_texts = STYLES[name], texts()
    all_texts[31] = words(random.Random(1), 90)
    records = [style.record(text) for text in all_texts]
    lengths = [sum(record[style.mask]) for record in records]
    report = report_of(write_shards(tmp_path, map(example, records[:20]), map(example, records[20:])))
    tokens = report.features[style.tokens].tokens
    assert (tokens.pad_id, tokens.padded_side) == (style.pad, "left" if style.is_left else "right")
    assert (tokens.min_length, tokens.median_length) == (min(lengths), statistics.median_low(lengths))
    assert tokens.padding_share == pytest.approx(1 - sum(lengths) / (RECORDS * WIDTH))
    assert tokens.full_records == 1
    assert any("probably truncated. That is part-1, record 11." in note for note in report.notes)


@pytest.mark.parametrize(("limit", "is_cut"), [(20, True), (99, False)])
def test_unpadded_lists_are_truncated_only_if_they_pile_up_at_one_length(tmp_path, limit, is_cut):
    report = report_of(write_records(tmp_path, [{"tokens": text[:limit]} for text in texts()]))
    assert report.features["tokens"].tokens.full_records == sum(len(text) >= limit for text in texts())
    assert any("truncated" in note for note in report.notes) == is_cut


def test_no_samples_withholds_the_pad_id(tmp_path):
    data = write_records(tmp_path, map(STYLES["GPT-2"].record, texts()))
    assert "50256" not in report_of(data, samples=False).model_dump_json()


def test_true_lengths_are_stored(tmp_path):
    (shard,) = profiles(write_records(tmp_path, map(Style().record, texts())))
    assert unpack_shard(pack_shard(shard), shard.shard).profile.true_lengths == shard.profile.true_lengths != {}


@pytest.mark.parametrize("seed", range(5))
def test_true_lengths_merge_in_any_order_and_grouping(seed):
    rng = random.Random(seed)
    lengths = [rng.randrange(4) for _ in range(50)]
    parts = [TrueLengths((size,), (1,), 9, Tally(1, (Location("a", row, 0),))) for row, size in enumerate(lengths)]
    longest = [part.longest.first[0] for part in parts if part.lengths == (3,)]
    while len(parts) > 1:
        rng.shuffle(parts)
        cut = rng.randint(2, 5)
        parts = [TrueLengths.merge(parts[:cut]), *parts[cut:]]
    counts = tuple(map(lengths.count, range(4)))
    assert parts == [TrueLengths((0, 1, 2, 3), counts, 450, Tally(len(longest), tuple(longest[:10])))]
