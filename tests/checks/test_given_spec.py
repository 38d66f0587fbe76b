"""audit --spec: the verdict on each record, against TensorFlow's parsers."""

import itertools
import random

import pytest
import tensorflow as tf

from tests.support.records import NO_KIND, empty, example, ranking_list, write_shard, write_shards
from tests.support.running import findings, names, selected

CODE = "spec-mismatch"
HEADER = """
import numpy as np
import tensorflow as tf
F, S, V = tf.io.FixedLenFeature, tf.io.FixedLenSequenceFeature, tf.io.VarLenFeature
R, Sparse, I = tf.io.RaggedFeature, tf.io.SparseFeature, tf.int64
"""
ROLES = {"features": "SPEC = {}", "context": "SPEC = {}, {{}}", "lists": "SPEC = {{}}, {}"}


def evaluated(text):
    scope = {}
    exec(HEADER + text, scope)
    return scope["SPEC"]


def tensorflow_fails(spec, *records):
    batch = tf.constant(records, tf.string)
    try:
        tf.io.parse_sequence_example(batch, *spec) if isinstance(spec, tuple) else tf.io.parse_example(batch, spec)
    except (tf.errors.OpError, ValueError, TypeError):
        return True
    return False


def disagreements(tmp_path, role, entries, records):
    """Each entry, alone in a dictionary, with each record on which TensorFlow and the audit differ."""
    data, found = write_shard(tmp_path / "data", records), []
    for entry in entries:
        text = ROLES[role].format(f"{{'x': {entry}}}")
        (tmp_path / "spec.py").write_text(HEADER + text)
        ours = {row for _, row in selected(data, "spec-mismatch", spec=tmp_path / "spec.py")}
        spec = evaluated(text)
        theirs = {row for row, record in enumerate(records) if tensorflow_fails(spec, record)}
        found += [(entry, row in theirs, tf.train.SequenceExample.FromString(records[row])) for row in ours ^ theirs]
        assert sum(each.count for each in findings(data, CODE, spec=tmp_path / "spec.py")) == len(ours)
    return found


CELLS = [NO_KIND, empty("int64"), empty("float"), empty("bytes"), [1], [1, 2], [1, 2, 3], [1, 2, 3, 4], [0.5], ["a"]]
PLAIN = [
    *["F([], I)", "F(2, np.int64)", "F([2, 2], I, [0] * 4)", "F([], I, 0)", "F([0], I)", "F([0], I, [])"],
    *["F([], tf.string, '')", "F([1], tf.float32, tf.zeros([1]))", "F([2], I, tf.constant([], I))"],
    *["S([], I)", "S([], I, True)", "S([2], I, True)", "S([2], I, True, 7)", "V(I)", "V(tf.float32)", "R(tf.string)"],
    *["F([], tf.int32)", "F([None], I)", "F([2], I, 0)", "F([], I, 0.5)", "S([None], I, True)", "V(tf.bool)"],
]


@pytest.mark.parametrize("role", ROLES)
def test_plain_entries_fail_where_tensorflow_does(tmp_path, role):
    if role == "lists":
        steps = [[], *([cell] for cell in CELLS), *([[1, 2], cell] for cell in CELLS)]
        records = [example({"x": 1}, {"x": each}) for each in steps]
    else:
        records = [example({"x": cell}, {"x": [1]}) for cell in CELLS]
    assert disagreements(tmp_path, role, PLAIN, [*records, example(other=0.5)]) == []


FORMS = ["RowLengths", "RowSplits", "RowLimits", "RowStarts", "ValueRowIds"]


def partition(rng, form, items):
    """A sound partition of so many items, and its number of rows."""
    cuts = [0, *sorted(rng.choices(range(items + 1), k=rng.randrange(3))), items]
    lengths = [end - start for start, end in itertools.pairwise(cuts)]
    ids = [row for row, length in enumerate(lengths) for _ in range(length)]
    numbers = dict(zip(FORMS, [lengths, cuts, cuts[1:], cuts[:-1], ids], strict=True))[form]
    return numbers, max(ids, default=-1) + 1 if form == "ValueRowIds" else len(lengths)


def damaged(rng, numbers):
    if rng.random() < 0.8:
        return numbers or empty("int64")
    place = rng.randrange(len(numbers) + 1)
    edited = [*numbers[:place], *rng.choices(range(-1, 4), k=rng.randrange(2)), *numbers[place + rng.randrange(2) :]]
    return rng.choice([edited or NO_KIND] * 9 + [[0.5]])


def ragged_record(rng, forms, is_list):
    steps = {name: [] for name in ["x", *map(str, range(len(forms)))]}
    for _ in range(rng.randrange(3) if is_list else 1):
        items = rng.choice([0, 2, 3, 4, 4])
        steps["x"].append(damaged(rng, [1] * items))
        for level, form in reversed(list(enumerate(forms))):
            numbers, items = partition(rng, form, items) if form in FORMS else ([], items // 2)
            steps[str(level)].append(damaged(rng, numbers))
    if is_list:
        # TensorFlow broadcasts splits, starts and limits that are a step short, which is not imitated.
        if set(forms).isdisjoint(FORMS[1:4]) and rng.random() < 0.1:
            steps["0"] = steps["0"][1:]
        return example(lists=steps)
    return example({name: cells[0] for name, cells in steps.items() if rng.random() < 0.97})


@pytest.mark.parametrize("seed", range(18))
@pytest.mark.slow
def test_ragged_entries_fail_where_tensorflow_does(tmp_path, seed):
    rng, role = random.Random(seed), list(ROLES)[seed // 6 % 3]
    forms = [*rng.choices([*FORMS, "Uniform"], k=rng.randrange(2)), [*FORMS, "Uniform"][seed % 6]]
    parts = [f"R.{form}('{n}')" if form in FORMS else "R.UniformRowLength(2)" for n, form in enumerate(forms)]
    entries = [f"R(I, partitions=[{', '.join(parts)}], validate={validates})" for validates in (False, True)]
    records = [ragged_record(rng, forms, role == "lists") for _ in range(15)]
    assert disagreements(tmp_path, role, entries, records) == []


@pytest.mark.parametrize("role", ROLES)
def test_sparse_entries_fail_where_tensorflow_does(tmp_path, role):
    rng = random.Random(1)
    sizes = rng.choices(range(3), k=40 if role == "features" else 1)
    records = [example({name: damaged(rng, rng.choices(range(-1, 9), k=size)) for name in "ijv"}) for size in sizes]
    entries = ["Sparse('i', 'v', I, 4)", "Sparse(['i', 'j'], 'v', I, [4, 4], True)", "Sparse(['i', 'j'], 'v', I, 4)"]
    assert disagreements(tmp_path, role, entries, records) == []


def test_the_items_of_ranking_lists_fail_where_tensorflow_does(tmp_path):
    items = [{"other": 1}, *({"x": cell, "rows": [1, 1]} for cell in CELLS)]
    lists = [[], *([item] for item in items), *([{"x": [1, 2], "rows": [2]}, item] for item in items)]
    data = write_shard(tmp_path / "data", [ranking_list(each, {"query": "a"}) for each in lists])
    for entry in [*PLAIN[:4], *PLAIN[9:14], "R(I, partitions=[R.RowLengths('rows')], validate=True)"]:
        (tmp_path / "spec.py").write_text(f"{HEADER}SPEC = {{'query': F([], tf.string)}}, {{'x': {entry}}}")
        spec = evaluated(f"SPEC = {{'x': {entry}}}")
        theirs = {row for row, each in enumerate(lists) if tensorflow_fails(spec, *map(example, each))}
        assert selected(data, "spec-mismatch", spec=tmp_path / "spec.py") == {("data", row) for row in theirs}, entry


def mismatches(tmp_path, data, spec, **settings):
    (tmp_path / "spec.py").write_text(f"{HEADER}SPEC = {spec}")
    return findings(data, CODE, spec=tmp_path / "spec.py", **settings)


def test_a_finding_says_where_and_why(tmp_path):
    good = [example(tag="a", unread=[1] * (1 + n)) for n in range(9)]
    data = write_shards(tmp_path / "data", good, [*good, example(other=1), example(tag=empty("bytes"))])
    (found,) = mismatches(tmp_path, data, "{'tag': F([], tf.string, '')}")
    assert found.message == (
        "FixedLenFeature([], tf.string) fails in 1 of 20 records, in part-1: it is an empty list, which a default does"
        " not cover."
    )
    assert (found.severity, found.features, names(found.shards)) == ("error", ("tag",), ["part-1"])
    assert (found.examples[0].record, "drop those records" in found.fix) == (10, True)


RECORDS = [
    example({"n": 1, "box": [0.5] * 4, "tags": ["a", "b"], "v": [1, 2, 3], "rows": [1, 2]}, {"rgb": [[1, 2, 3]]}),
    example({"n": 2, "tags": "a", "v": [1, 2, 3], "rows": [1, 1]}),
]


@pytest.mark.parametrize(
    ("role", "entry", "offered"),
    [
        ("features", "'n': F([], tf.float32)", "'n': tf.io.FixedLenFeature([], tf.int64)"),
        ("features", "'n': F([], tf.int32)", "'n': tf.io.FixedLenFeature([], tf.int64)"),
        ("features", "'v': V(I), 'n': tf.int64", "'n': tf.io.FixedLenFeature([], tf.int64)"),
        ("features", "'box': F([2, 2], tf.float32)", "[2, 2], tf.float32, default_value=[0.0] * 4)"),
        ("features", "'tag': F([], tf.string)", "'tags': tf.io.RaggedFeature(tf.string)"),
        ("features", "'tags': V(I)", "'tags': tf.io.VarLenFeature(tf.string)"),
        ("features", "'v': R(I, partitions=[R.RowLengths('rows')], validate=True)", "'rows': tf.io.RaggedFeature"),
        ("context", "'rgb': F([3], I)", "'rgb': tf.io.FixedLenSequenceFeature([3], tf.int64, allow_missing=True)"),
        ("lists", "'rgb': S([], I)", "'rgb': tf.io.FixedLenSequenceFeature([3], tf.int64, allow_missing=True)"),
        ("lists", "'rgb': S([0], I)", "'rgb': tf.io.FixedLenSequenceFeature([3], tf.int64, allow_missing=True)"),
    ],
)
def test_the_offered_entry_parses_every_record(tmp_path, role, entry, offered):
    data = write_shard(tmp_path / "data", RECORDS)
    (found,) = mismatches(tmp_path, data, ROLES[role].format(f"{{{entry}}}").removeprefix("SPEC = "))
    lines = "".join(line for line in found.fix.splitlines() if line.startswith("  '"))
    spec = evaluated(ROLES["lists" if "Sequence" in offered else role].format(f"{{{lines}}}"))
    assert (offered in lines, [tensorflow_fails(spec, record) for record in RECORDS]) == (True, [False, False])


def test_of_two_entries_that_clash_the_later_is_named(tmp_path):
    spec = "{'n': F([], I), 'v': V(I), 'tags': V(tf.string), 'both': R(I, 'v'), 'rows': V(I)}"
    (found,) = mismatches(tmp_path, write_shard(tmp_path / "data", RECORDS), spec)
    assert (found.features, found.count, "must not intersect" in found.message) == (("both", "v"), 2, True)
