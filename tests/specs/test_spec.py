"""`shardwise spec`, proved in real TensorFlow, tfx-bsl, Transform and TFDS."""

import io
import json
import os
import wave

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_datasets as tfds
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.oracles import anomalies
from tests.support.pictures import picture
from tests.support.ranking import assert_parses_lists
from tests.support.records import NO_KIND, empty, example, write_shard, write_shards
from tests.support.running import (
    CORPUS,
    CORPUS_SETS,
    corpus_truth,
    findings,
    names,
    needs_corpus,
    shardwise,
    shardwise_process,
)
from tests.support.specs import assert_parses, assert_tfx_accepts, run_module, spec_module, spec_schema
from tests.support.strategies import VALUES, cells


def image(form, size=(6, 4), **options):
    return picture(form, size, colour=0, **options)


def tensor(shape, dtype=tf.float32):
    return tf.io.serialize_tensor(tf.zeros(shape, dtype)).numpy()


def test_image_files_give_a_dictionary_and_load_in_tfds(tmp_path):
    for split, shard, count in [("train", 0, 3), ("train", 1, 2), ("test", 0, 1)]:
        records = [
            example(
                {"image/encoded": image("JPEG", (6 + row, 4))},
                caption=f"a cat {row}",
                height=4,
                width=6 + row,
                tags=["a"] * (row + 1),
                box=[0.5] * 4,
                **({"extra": 1} if row else {}),
            )
            for row in range(count)
        ]
        write_shard(tmp_path / f"cats-{split}.tfrecord-{shard:05d}-of-{1 + (split == 'train'):05d}", records)
    module = spec_module(tmp_path)
    assert module["FEATURES"]["image/encoded"] == tf.io.FixedLenFeature([], tf.string)
    assert next(iter(module["dataset"](module["FILES"]["test"]).unbatch().map(module["decode"])))[
        "image/encoded"
    ].shape == (4, 6, 3)

    printed = run_module(shardwise("spec", tmp_path, "--format", "tfds", "--write-tfds").out)["FEATURES"]
    kinds = [type(printed[name]).__name__ for name in ("image/encoded", "caption", "height", "width")]
    assert kinds == ["Image", "Text", "Scalar", "Scalar"]
    builder = tfds.builder_from_directory(tmp_path)
    assert repr(builder.info.features) == repr(printed)
    assert builder.info.splits["train"].shard_lengths == [3, 2]
    loaded = sorted(tfds.as_numpy(builder.as_dataset(split="train")), key=lambda row: row["width"])
    assert [(row["image/encoded"].shape[1], len(row["tags"]), len(row["extra"])) for row in loaded][1:] == [
        (6, 1, 0),
        (7, 2, 1),
        (7, 2, 1),
        (8, 3, 1),
    ]


@pytest.mark.parametrize(
    ("name", "record", "compression", "reason"),
    [
        ("d-train.tfrecord-00000-of-00001", example(x=1), "gzip", "no compressed shard"),
        ("part-0", example(x=1), "none", "reshard INPUT --out DIR --layout tfds"),
        ("d-train.tfrecord-00000-of-00001", example({}, {"s": [1]}), "none", "no SequenceExample"),
    ],
)
def test_where_tfds_cannot_it_says_why(tmp_path, name, record, compression, reason):
    write_shard(tmp_path / name, [record], compression)
    assert reason in shardwise("spec", tmp_path, "--format", "tfds").out
    ran = shardwise("spec", tmp_path, "--write-tfds")
    assert (ran.status, os.listdir(tmp_path)) == (2, [name])
    assert reason in ran.err


def test_tfds_metadata_that_says_something_else_is_kept(tmp_path):
    write_shard(tmp_path / "d-train.tfrecord-00000-of-00001", [example(x=1)])
    (tmp_path / "dataset_info.json").write_text("mine")
    assert shardwise("spec", tmp_path, "--write-tfds").status == 2
    assert (tmp_path / "dataset_info.json").read_text() == "mine"


def test_fixed_lengths_are_read_as_dense_tensors(tmp_path):
    records = [example(pixels=[row / 4] * 784, label=float(row)) for row in range(5)]
    module = spec_module(write_shards(tmp_path, records))
    assert module["FEATURES"] == {
        "pixels": tf.io.FixedLenFeature([784], tf.float32),
        "label": tf.io.FixedLenFeature([], tf.float32),
    }
    assert_parses(module, records)


@pytest.mark.parametrize(("option", "variable"), [("ragged", tf.io.RaggedFeature), ("varlen", tf.io.VarLenFeature)])
def test_variable_fixed_and_optional_with_no_invented_default(tmp_path, option, variable):
    records = [example({"label": 1} if row % 2 else {}, floats=[0.5] * (row + 1), ints=[7] * 10) for row in range(5)]
    module = spec_module(write_shards(tmp_path, records), "--variable-length", option)
    assert module["FEATURES"] == {
        "floats": variable(tf.float32),
        "ints": tf.io.FixedLenFeature([10], tf.int64),
        "label": variable(tf.int64),
    }
    assert_parses(module, records)


@pytest.mark.parametrize("guide", [{"lens": [[3, 2, 5], [2, 2, 4]]}, {"splits": [[0, 3, 5, 10], [0, 2, 4, 8]]}])
def test_values_and_their_partition_are_one_ragged_feature(tmp_path, guide):
    ((name, rows),) = guide.items()
    records = [example({name: rows[0]}, vals=list(range(10))), example({name: rows[1]}, vals=list(range(8)))]
    module = spec_module(write_shards(tmp_path, records))
    expected = [[[0, 1, 2], [3, 4], [5, 6, 7, 8, 9]], [[0, 1], [2, 3], [4, 5, 6, 7]]]
    assert list(module["FEATURES"]) == ["vals"]
    assert next(iter(module["dataset"]()))["vals"].to_list() == expected
    assert module["parse"](records[1])["vals"].to_list() == expected[1]
    tensors = assert_tfx_accepts(spec_schema(tmp_path), records)
    assert name == "splits" or tensors["vals"].to_list() == expected


def nested(row):
    inner = [1 + (row + place) % 3 for place in range(2 + row % 4)]
    return {"a": list(range(sum(inner))), "b": inner, "c": [2, len(inner) - 2]}


def test_arithmetic_alone_finds_nested_partitions(tmp_path):
    module = spec_module(write_shards(tmp_path, [example(nested(row)) for row in range(30)]))
    assert list(module["FEATURES"]) == ["a"]
    assert module["parse"](example(nested(1)))["a"].to_list() == [[[0, 1], [2, 3, 4]], [[5]]]


def test_counts_and_masks_are_no_partitions(tmp_path):
    records = [example(boxes=[0.5] * n, num_boxes=n, box_lengths=n, mask=[1] * n, onehot=[0, 1]) for n in range(1, 30)]
    assert len(spec_module(write_shards(tmp_path, records))["FEATURES"]) == 5


def test_indices_and_values_are_one_sparse_feature_for_tfx_too(tmp_path):
    records = [example(w_indices=[9, 2], w_values=[0.5, 1.5]), example(w_indices=4, w_values=2.5)]
    data = write_shards(tmp_path / "data", records)
    expected = np.zeros((2, 10))
    expected[0, 9], expected[0, 2], expected[1, 4] = 0.5, 1.5, 2.5
    assert (tf.sparse.to_dense(spec_module(data)["parse"](records)["w"]) == expected).numpy().all()
    schema = spec_schema(data)
    assert [sparse.name for sparse in schema.sparse_feature] == ["w"]
    assert (tf.sparse.to_dense(tf.sparse.reorder(assert_tfx_accepts(schema, records)["w"])) == expected).numpy().all()
    shardwise("audit", data, "--out", tmp_path / "out")
    assert anomalies(tmp_path / "out") == {}


def test_a_record_beyond_the_sample_breaks_a_pair_and_is_located(tmp_path):
    records = [example(tokens=[1] * (3 + row % 5), tokens_row_lengths=[2, 1 + row % 5]) for row in range(900)]
    records[850] = example(tokens=[1, 2], tokens_row_lengths=[2, 1])
    (found,) = findings(write_shards(tmp_path, records), "ragged-mismatch")
    assert (found.features, found.count, found.examples[0].record) == (("tokens", "tokens_row_lengths"), 1, 850)
    assert_parses(spec_module(tmp_path), records, singly=0)
    assert findings(tmp_path, "ragged-mismatch", structure={"forbid": "tokens"}) == []


def test_the_config_declares_a_pair(tmp_path):
    data = write_shards(tmp_path / "data", [example(p=[1, 2, 3], q=[1, 2])])
    (tmp_path / "config.yaml").write_text("structure:\n  pairs:\n    - {values: p, row_lengths: q}\n")
    assert list(spec_module(data)["FEATURES"]) == ["p", "q"]
    assert list(spec_module(data, "--config", tmp_path / "config.yaml")["FEATURES"]) == ["p"]


def wav():
    encoded = io.BytesIO()
    with wave.open(encoded, "wb") as file:
        file.setparams((2, 2, 16000, 0, "NONE", ""))
        file.writeframes(bytes(4 * 50))
    return encoded.getvalue()


def npy():
    encoded = io.BytesIO()
    np.save(encoded, np.zeros((2, 3), "i2"))
    return encoded.getvalue()


@pytest.mark.parametrize(
    ("value", "content", "decoded"),
    [
        (image("JPEG", progressive=True), "JPEG 6x4, 3 ch", (4, 6, 3)),
        (image("JPEG", mode="L"), "JPEG 6x4, 1 ch", (4, 6, 1)),
        (image("PNG", mode="RGBA"), "PNG 6x4, 4 ch", (4, 6, 4)),
        (image("PNG", mode="I;16"), "16-bit PNG 6x4, 1 ch", (4, 6, 1)),
        (image("GIF"), "GIF 6x4, 3 ch", (1, 4, 6, 3)),
        (image("BMP"), "BMP 6x4, 3 ch", (4, 6, 3)),
        (image("WEBP"), "WebP 6x4, 3 ch", None),
        (image("WEBP", lossless=True), "WebP 6x4, 3 ch", None),
        (image("WEBP", mode="RGBA"), "WebP 6x4, 4 ch", None),
        (wav(), "WAV 16,000 Hz, 2 ch, 50 frames", (50, 2)),
        (tensor([2, 3], tf.int16), "tensor int16 [2, 3]", (2, 3)),
        (tensor([], tf.float64), "tensor float64 []", ()),
        (tensor([2], tf.string), "tensor string [2]", (2,)),
        (npy(), ".npy int16 [2, 3]", None),
        (b"\x01\0\0\0", "raw 4 B, likely int32 (a guess)", None),
        ("naïve\n".encode(), "text", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "_",
)
def test_what_bytes_hold_and_the_call_that_decodes_it(tmp_path, value, content, decoded):
    module = spec_module(write_shards(tmp_path, [example(x=value)]))
    assert json.loads(shardwise("spec", tmp_path, "--format", "json").out)["features"]["x"]["content"] == content
    if decoded is None:
        assert "decode" not in module
    else:
        assert next(iter(module["dataset"]().unbatch().map(module["decode"])))["x"].shape == decoded


@pytest.mark.parametrize(
    ("usual", "odd", "is_conflict"),
    [
        ([image("JPEG")], [image("PNG")], True),
        ([tensor([3])], [tensor([3], tf.float64)], True),
        ([tensor([3])], [tensor([4])], True),
        ([tensor([3]), tensor([5])], [tensor([4])], False),
        ([image("JPEG")], [image("JPEG", (9, 9))], False),
        ([b"abcd"], [b"\0\1\2\3"], False),
    ],
    ids=["format", "dtype", "shape", "variable shape", "image size", "raw that looks like text"],
)
def test_content_conflict(tmp_path, usual, odd, is_conflict):
    shards = [[example(x=value) for value in values * 5] for values in (usual, odd, usual)]
    found = findings(write_shards(tmp_path, *shards), "content-conflict")
    assert [names(finding.shards) for finding in found] == [["part-1"]] * is_conflict


def test_dataset_reads_mixed_compression_and_leaves_out_what_would_fail(tmp_path):
    folder = tmp_path / 'it\'s "{odd}" [1]'
    for number, compression in enumerate(["gzip", "gzip", "gzip", "none", "zlib"]):
        write_shard(folder / f"{{x}}-{number:05d}-of-00005", [example(x=number, y=1 if number else "a")], compression)
    (folder / "page").write_text("<html>")
    ran = shardwise("spec", folder)
    assert "# Left out: y, because it is bytes and int64" in ran.out
    assert "shardwise normalize" in ran.out
    assert "cannot read page" in ran.err
    assert sorted(next(iter(run_module(ran.out)["dataset"]()))["x"].numpy()) == [0, 1, 2, 3, 4]


def test_a_sample_draws_on_every_shard_and_says_what_it_is(tmp_path):
    ran = shardwise("spec", write_shards(tmp_path, [example(a=1)] * 500, [example(b=1)] * 500), "--sample", 10)
    assert "SAMPLE of 10 records in 2 shards" in ran.out
    assert list(run_module(ran.out)["FEATURES"]) == ["a", "b"]


def test_the_audit_writes_the_same_module_and_a_schema_for_splits(tmp_path):
    write_shard(
        tmp_path / "data/Split-train/a",
        [example(x=1, label=1, photo=image("PNG"))] * 2 + [example(x=2.0, label=0, photo=image("PNG"))],
    )
    write_shard(tmp_path / "data/Split-eval/a", [example(x=1, photo=image("PNG"))])
    shardwise("audit", tmp_path / "data", "--out", tmp_path / "out")
    assert (tmp_path / "out/feature_spec.py").read_text() == shardwise("spec", tmp_path / "data").out
    schema = spec_schema(tmp_path / "data")
    label, photo = schema.feature
    assert (list(schema.default_environment), list(label.not_in_environment)) == (["eval", "train"], ["eval"])
    assert photo.HasField("image_domain")
    assert 'name: "x"\n  type: INT' in (tmp_path / "out/normalized_schema.pbtxt").read_text()


@pytest.mark.parametrize("arguments", [["spec"], ["head"], ["spec", "--format", "pbtxt"], ["audit", "--help"]])
def test_quick_commands_import_neither_tensorflow_nor_beam(tmp_path, arguments):
    data = write_shards(tmp_path, [example(x=1)])
    ran = shardwise_process(*arguments, data, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}
    assert (ran.status, "click" in imported) == (0, True)
    assert not imported & {"tensorflow", "apache_beam"}


NAMES = st.sampled_from(
    ["a", "b/c", 'q"uote', "it's", "new\nline", "back\\slash", "é", "{x}", '"""', "x_lens", "x", "#"]
)


@st.composite
def datasets(draw):
    def column(kind):
        fixed = st.integers(1, 3).map(lambda size: st.lists(VALUES[kind], min_size=size, max_size=size))
        return draw(fixed | st.just(cells([kind])))

    def record(kinds, wrap):
        columns = {name: wrap(column(kind)) for name, kind in kinds.items()}
        required = draw(st.sets(st.sampled_from(sorted(columns)))) if columns else set()
        optional = {name: values for name, values in columns.items() if name not in required}
        return st.fixed_dictionaries({name: columns[name] for name in sorted(required)}, optional=optional)

    kinds = st.dictionaries(NAMES, st.sampled_from(list(VALUES)), max_size=4)
    features = record(draw(kinds), lambda cell: cell).map(lambda drawn: {"id": 1, **drawn})
    steps = draw(st.sampled_from([{"min_size": 2, "max_size": 2}, {"max_size": 3}]))
    lists = record(draw(kinds | st.just({})), lambda cell: st.lists(cell, **steps))
    return draw(st.lists(st.builds(example, features, lists), min_size=1, max_size=5))


@settings(max_examples=120)
@given(records=datasets(), option=st.sampled_from(["ragged", "varlen"]))
def test_any_dataset_parses_to_the_values_that_were_written(tmp_path, records, option):
    shard = write_shard(tmp_path / "shard", records)
    module = spec_module(shard, "--variable-length", option)
    written = {name for record in records for name in tf.train.Example.FromString(record).features.feature}
    assert written - module["FEATURES"].keys() <= {"x_lens"}
    assert_parses(module, records)
    assert_tfx_accepts(spec_schema(shard, "--variable-length", option), records)


def test_steps_without_values_are_never_read_as_fixed(tmp_path):
    records = [example({}, {"s": [1, NO_KIND], "t": [empty("float"), empty("float")]})]
    assert_parses(spec_module(write_shards(tmp_path, records)), records)


@pytest.mark.slow
@needs_corpus
@pytest.mark.parametrize("name", CORPUS_SETS)
def test_the_corpus_parses(name):
    truth, data = corpus_truth(name), CORPUS / name / "data"
    if truth["record_type"] == "other":
        assert shardwise("spec", data).status == 2
        return
    module = spec_module(data)
    files = [path for paths in module["FILES"].values() for path in paths]
    payloads = list(tf.data.TFRecordDataset(files, module["COMPRESSION"]).batch(10**6).get_single_element().numpy())
    assert len(payloads) == truth["records"]
    if truth["record_type"] == "example_list":
        assert_parses_lists(module, payloads)
        return
    assert_parses(module, payloads)
    assert sum(1 for _ in module["dataset"](batch_size=1000)) == -(-len(payloads) // 1000)
    assert_tfx_accepts(spec_schema(data), payloads)
