"""Cells that are no numbers, in a CSV's or JSON lines' column of numbers."""

import json

import pytest

from shardwise import load_report
from tests.support.running import findings, names, shardwise
from tests.support.tables import read

CODE = "stray-text"


def write(folder, cells, name="t.csv"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text("id,weight\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells)))
    return folder / name


@pytest.mark.parametrize(
    ("cell", "count"), [("12 kg", 1), ("12 kg", 900), ("?", 800), ("heavy", 1), ("heavy", 440), ("TRUE", 2), ("A1", 1)]
)
def test_stray_cells_are_counted_wherever_they_are(tmp_path, cell, count):
    write(tmp_path, range(5), "a.csv")
    write(tmp_path, [*[cell] * count, *range(900 - count)], "b.csv")
    [finding] = findings(tmp_path, CODE)
    assert (finding.severity, finding.count, list(finding.features)) == ("warning", count, ["weight"])
    assert (names(finding.shards), "line 2 of b.csv" in finding.message) == (["b.csv"], True)


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("t.csv", b'\xef\xbb\xbf"a,b",w\r\n"x\r\ny",1\r\n\r\n,\r\n5" disk,2\r\nbad\r\n\xff,3\r\nz,4 kg\r\n', 9),
        ("t.csv", b"w\r1\r\r2\r4 kg\r", 5),
        ("t.jsonl", b'{"w": 1}\n\n{"w": \n{"x": 1}\n{"w": 2}\n{"w": "n/a"}\n', 6),
    ],
    ids=["windows", "one column", "json"],
)
def test_the_line_is_the_one_that_an_editor_shows(tmp_path, name, content, line):
    (tmp_path / name).write_bytes(content)
    [finding] = findings(tmp_path, CODE)
    assert f"line {line} of {name}" in finding.message


def test_a_repeated_header_is_one_finding(tmp_path):
    [finding] = findings(write(tmp_path, [1, 2, "3\nid,weight", 4]), CODE)
    assert (list(finding.features), "line 5" in finding.message) == (["id", "weight"], True)


@pytest.mark.parametrize("second", ["a.jsonl", "b.jsonl"])
def test_lists_among_single_values_are_reported(tmp_path, second):
    for name, value in [("a.jsonl", "x"), (second, ["x", "y"])]:
        with (tmp_path / name).open("a") as file:
            print(json.dumps({"tags": value}), file=file)
    [finding] = findings(tmp_path, CODE)
    assert "JSON text" in finding.message


def test_a_typed_null_is_a_note(tmp_path):
    path = write(tmp_path, [1, "NA", "n/a", 4])
    [finding] = findings(path, CODE)
    assert (finding.severity, finding.count, "line 4" in finding.message) == ("info", 1, True)
    assert [record.get("weight") for record in read(path)] == [[1], None, None, [4]]


@pytest.mark.parametrize(
    "cells",
    [
        ["Dune", "1984", "Emma"],
        [*range(90), "C1", "C2", "C3"],
        ["02134", "98765", "unknown"],
        ["+14155550132", ""],
        [0, 1, 2, "3+"] * 3,
        ["12 OZ", "2 LB", "large"] * 3,
    ],
    ids=["titles", "invoices", "postcodes", "phones", "bands", "sizes"],
)
def test_text_with_some_numbers_is_sound(tmp_path, cells):
    assert findings(write(tmp_path, cells), CODE) == []


def test_a_kind_that_the_user_gave_is_not_questioned(tmp_path, capsys):
    path = write(tmp_path, [1, 2, "3+"])
    assert findings(path, CODE, normalize={"rules": {"weight": {"cast": "bytes"}}}) == []
    assert [each.code for each in findings(path, normalize={"rules": {"weight": {"cast": "int64"}}})] == [
        "type-conflict"
    ]
    assert "weight is to be int64, but its cell on line 4" in capsys.readouterr().err


@pytest.mark.slow
def test_an_audit_reports_it_from_its_state_too(tmp_path):
    (tmp_path / "t.jsonl").write_text("".join(json.dumps({"weight": each}) + "\n" for each in [1, 2, "12 kg"]))
    for _ in range(2):
        ran = shardwise("audit", tmp_path / "t.jsonl", "--out", tmp_path / "out", "--state", tmp_path / "state")
        assert ("line 3 of t.jsonl" in ran.out, "nothing wrong" in ran.out) == (True, False)
    assert "First at t.jsonl, record 2.\n" in ran.out
    assert CODE in [finding.code for finding in load_report(tmp_path / "out").findings]
