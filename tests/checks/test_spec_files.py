"""audit --spec: finding the feature dictionary in files as users write them."""

import pickle
import sys

import pytest

from shardwise import Config, ShardwiseError, load_report
from shardwise.pipelines import audit
from tests.support.records import NO_KIND, example, ranking_list, write_shard
from tests.support.running import findings, result_of, shardwise

CODE = "spec-mismatch"
HEADER = """import tensorflow as tf
def scalar(): return tf.io.FixedLenFeature([], tf.int64)
def steps(): return tf.io.FixedLenSequenceFeature([], tf.int64)
"""


@pytest.fixture
def data(tmp_path):
    """As scalars, `a`, `b` and the steps of `s` fail in the last record."""
    return write_shard(tmp_path / "data", [example({"a": n, "b": n}, {"s": [n]}) for n in ([1], [1], [1, 2])])


def failing(data, spec):
    return sorted(name for found in findings(data, CODE, spec=spec) for name in found.features + found.feature_lists)


def write(tmp_path, text, name="spec.py"):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(HEADER + text)
    return str(tmp_path / name)


FOUND = {
    "a dictionary": ("LABELS = {'cat': 1}\nspec = {'a': scalar()}\nalias = spec", "", "a"),
    "a script": ("spec = {'a': scalar()}\nif __name__ == '__main__':\n  raise SystemExit", "", "a"),
    "a function": ("def get(n=1):\n  return {k: tf.io.FixedLenFeature([], tf.int64) for k in 'ab'}", "", "ab"),
    "a named function": ("def get():\n  return {'b': scalar()}, {'s': steps()}", ":get", "bs"),
    "one of several": ("TRAIN = {'a': scalar()}\nEVAL = {'b': scalar()}", ":EVAL", "b"),
    "a pair by its names": ("seq_features = {'s': steps()}\nfeatures = {'a': scalar()}", "", "as"),
    "a named pair": ("one = {'a': scalar()}\ntwo = {'s': steps()}", ":one,two", "as"),
    "feature lists alone": ("spec = {'s': steps()}", "", "s"),
    "in a class": ("class Reader:\n  KEYS = {'a': scalar()}", "", "a"),
    "in a dictionary": ("SPECS = {'train': {'a': scalar()}, 'eval': {'b': scalar()}}", ":SPECS.eval", "b"),
    "with its own flags": ("import argparse\nargparse.ArgumentParser().parse_args()\nx = {b'a': scalar()}", "", "a"),
}


@pytest.mark.parametrize("form", FOUND)
def test_the_dictionary_is_found(tmp_path, data, form):
    text, name, expected = FOUND[form]
    assert failing(data, write(tmp_path, text) + name) == list(expected)


@pytest.mark.parametrize("imported", ["common", ".common", "project.common"])
def test_neighbours_are_imported_afresh_each_time(tmp_path, data, imported):
    if "." in imported:
        write(tmp_path, "", "project/__init__.py")
    spec = write(tmp_path, f"from {imported} import BASE\nALL = {{**BASE, 'b': scalar()}}", "project/spec.py")
    path = sys.path[:]
    for base, expected in [("{'a': scalar()}", ["a", "b"]), ("{}", ["b"])]:
        write(tmp_path, f"BASE = {base}", "project/common.py")
        assert (failing(data, spec), sys.path) == (expected, path)


REFUSED = {
    "it raises": ("x = 1\n1 / 0", "", "failed at line 5: ZeroDivisionError"),
    "it exits": ("import sys\nsys.exit(0)", "", "SystemExit"),
    "bad syntax": ("x = (", "", "SyntaxError"),
    "a missing import": ("import nowhere", "", "No module named 'nowhere'"),
    "several": ("TRAIN = {'a': scalar()}\nEVAL = {'b': scalar()}", "", "several feature dictionaries: TRAIN and EVAL"),
    "two of lists": ("A = {'a': scalar()}\nFEATURE_LIST = {'b': scalar()}\nC = {'a': scalar()}", "", "several"),
    "only inside a parser": ("def go():\n  tf.io.parse_example(1 / 0, {'a': tf.io.VarLenFeature(1)})", "", "move it"),
    "a wrong name": ("FEATURES = {'a': scalar()}", ":FEATURS", "Did you mean 'FEATURES'"),
    "a function with arguments": ("def get(n): return {}", ":get", "needs arguments"),
    "something else": ("x = 3", ":x", "not a dictionary of tf.io features"),
    "an empty one": ("x = {}", ":x", "reads no feature"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_file_that_gives_no_dictionary_is_refused_with_the_cause(tmp_path, data, form):
    text, name, words = REFUSED[form]
    with pytest.raises(ShardwiseError, match=words):
        failing(data, write(tmp_path, text) + name)


def test_the_file_runs_once_and_workers_get_plain_data(tmp_path, data):
    spec = write(tmp_path, f"open({str(tmp_path / 'runs')!r}, 'a').write('x')\nprint('noise')\nx = {{'a': scalar()}}")
    ran = shardwise("audit", data, "--out", tmp_path / "out", "--spec", spec, "--no-statistics")
    assert (ran.status, (tmp_path / "runs").read_text(), "noise" in ran.out) == (1, "x", False)
    assert [found.count for found in load_report(tmp_path / "out").findings if found.code == CODE] == [1]
    assert b"tensorflow" not in pickle.dumps(result_of(data, spec=spec).context.plan)


@pytest.mark.parametrize("form", ["example", "sequence", "ranking"])
def test_the_generated_spec_passes_its_own_data_and_fails_other_data(tmp_path, form):
    def record(n, **more):
        features = {"id": n, "v": [0.5] * (2 + n), "v_row_lengths": [2, n], "maybe": NO_KIND if n % 2 else "a"}
        features |= {"w_values": [0.5] * (2 + n), "w_indices": list(range(2 + n))}
        if form == "ranking":
            return ranking_list([{"label": 1, "rare": 0.5}, {"label": 0}], features | more)
        return example(features | more, {"s": [[1, 2]] * 2} if form == "sequence" else None)

    data = write_shard(tmp_path / "data", [record(n) for n in range(30)])
    audit(data, tmp_path / "out", Config(statistics={"enabled": False}))
    spec = tmp_path / "out/feature_spec.py"
    other = write_shard(tmp_path / "other", [record(1), record(2, id=[1, 2])])
    assert (failing(data, spec), failing(other, spec)) == ([], ["id"])
    with pytest.raises(ShardwiseError, match="would replace its own input"):
        audit(data, tmp_path / "out", Config(spec=f"{spec}:FEATURES"))
