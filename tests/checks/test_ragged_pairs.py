"""ragged-mismatch"""

import pytest
import tensorflow as tf

from shardwise.state import candidates
from tests.support.datasets import places, written
from tests.support.records import example
from tests.support.running import findings, report_of, selected

CODE = "ragged-mismatch"


def skipped(report):
    return {name for entry in report.not_compared if entry.code == CODE for name in entry.features}


@pytest.mark.parametrize("padding", [-1, 0])
def test_padded_indices_are_a_fault_only_in_a_declared_pair(tmp_path, padding):
    records = [
        {"item_index": [row + 1, padding, padding] if row % 10 < 3 else [1, 2, row + 3], "item_weights": [0.5] * 3}
        for row in range(100)
    ]
    report = report_of(written(tmp_path, records))
    assert ([each.code for each in report.findings if each.severity != "info"], skipped(report)) == ([], {"item_index"})
    [found] = findings(tmp_path, CODE, structure={"pairs": [{"values": "item_weights", "indices": "item_index"}]})
    assert (found.severity, found.count) == ("error", 30)


@pytest.mark.parametrize("dimensions", [1, 2])
def test_the_repeated_indices_are_those_that_tensorflow_refuses(tmp_path, dimensions):
    names = [f"x_indices_{each}" for each in range(dimensions)]
    records = [{names[-1]: [3, 1, 2], "x_values": [0.5] * 3} | dict.fromkeys(names[:-1], (1, 1, 2)) for _ in range(40)]
    records[7][names[-1]], records[9][names[-1]] = [3, 1, 3], [2, 2, 1]
    records = [{name: list(values) for name, values in record.items()} for record in records]
    spec, refused = {"x": tf.io.SparseFeature(names, "x_values", tf.float32, [4] * dimensions)}, []
    for row, record in enumerate(records):
        try:
            tf.sparse.to_dense(tf.io.parse_single_example(example(record), spec)["x"])
        except tf.errors.InvalidArgumentError:
            refused.append(row)
    [found] = findings(written(tmp_path, records), CODE)
    assert places(found) == sorted(row for _, row in selected(tmp_path, CODE)) == refused


@pytest.mark.parametrize(("broken", "is_dropped"), [(2, True), (30, False)])
def test_a_guessed_pair_is_a_warning_and_drops_records_only_if_it_is_sure(tmp_path, broken, is_dropped):
    records = [{"w": [0.5] * (2 + row % 5 + (row < broken)), "w_lengths": [1, 1 + row % 5]} for row in range(100)]
    [found] = findings(written(tmp_path, records), CODE)
    assert (found.severity, found.count, found.fix.startswith("fix.yaml will")) == ("warning", broken, is_dropped)


def test_a_pair_that_no_record_fits_is_named(tmp_path):
    report = report_of(written(tmp_path, [{"w": [0.5] * 2, "w_row_lengths": [1, 2]}] * 30))
    assert skipped(report) == {"w", "w_row_lengths"}


def test_pairs_beyond_the_cap_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "MAX_PAIRS", 2)
    record = {f"{stem}_{part}": [1, 2] for stem in "abc" for part in ("indices", "values")}
    assert skipped(report_of(written(tmp_path, [record] * 30))) == {"c_indices", "c_values"}
