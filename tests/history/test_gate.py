"""What has always held in a table of orders, and what the gate does when it breaks, lasts or is accepted."""

import datetime
import json
import shlex
import shutil

import numpy as np
import pytest

from benchmarks.history import alarms, audited, recorded
from benchmarks.nightly_tables import to_arrow
from shardwise import Config, accept, load_report
from shardwise.drift.history.night import Night
from shardwise.inputs import find_shards
from shardwise.records.batch import read_batches
from shardwise.records.columns import FeatureId
from shardwise.state import row_sample
from shardwise.state.row_sample import RowSample
from tests.support.records import example, write_shards
from tests.support.running import shardwise

ROWS, NIGHTS = 600, 14


def day(number):
    return datetime.date(2026, 3, 2) + datetime.timedelta(number)


def orders(number):
    rng = np.random.default_rng(number)
    weight, is_cancelled = rng.lognormal(1, 0.5, ROWS), rng.random(ROWS) < 0.03
    return {
        "depot": rng.choice(["North", "South", "East", "West"], ROWS, p=[0.4, 0.3, 0.2, 0.1]),
        "code": np.array([f"AB-{each}" for each in rng.integers(10_000, 99_999, ROWS)]),
        "weight": weight,
        "fee": np.ma.array((3 * weight + rng.normal(5, 1.5, ROWS)).round(2), mask=is_cancelled),
        "minutes": np.ma.array(rng.gamma(9, 4, ROWS), mask=is_cancelled),
        "rain": rng.gamma(2, rng.lognormal(0, 0.4), ROWS),
        "placed": (np.datetime64(day(number), "s") + rng.integers(8 * 3600, 20 * 3600, ROWS)).astype(str),
    }


def changed(name, how):
    return lambda columns: columns | {name: how(columns[name], columns["depot"] == "West")}


def times(name, factor):
    return changed(name, lambda values, _: values * factor)


def rows(pick):
    return lambda columns: {name: values[pick(columns)] for name, values in columns.items()}


FAULTS = {  # Each with its one finding, and some of its words.
    "upper case": (changed("depot", lambda v, _: np.char.upper(v)), ("drift", "depot"), "new shape such as 'A'"),
    "format": (changed("code", lambda v, _: np.char.replace(v, "-", "")), ("drift", "code"), "like 'A-9'"),
    "not UTF-8": (changed("depot", lambda v, _: np.char.add(v.astype("S"), b"\xe9")), ("drift", "depot"), "'Aa?'"),
    "cut short": (changed("code", lambda v, _: v.astype("U5")), ("drift", "code"), "is 5 bytes"),
    "rounded": (changed("minutes", lambda v, _: v.round()), ("drift", "minutes"), "multiple of 1 in 100%"),
    "unit": (times("weight", 2.2), ("drift", "weight"), "The median of weight"),
    "shuffled": (changed("fee", lambda v, _: np.ma.array(v.data[::-1], mask=v.mask)), ("drift", "fee"), "association"),
    "filled": (changed("minutes", lambda v, _: v.filled(36.5)), ("drift", "minutes"), "filled"),
    "time zone": (
        changed("placed", lambda v, _: (v.astype("datetime64[s]") - 5 * 3600).astype(str)),
        ("drift", "placed"),
        "hours after",
    ),
    "unit in a segment": (
        changed("minutes", lambda v, west: v * np.where(west, 60, 1)),
        ("drift", "minutes"),
        "where depot is 'West'",
    ),
    "nulls in a segment": (
        changed("minutes", lambda v, west: np.ma.array(v, mask=v.mask | west)),
        ("drift", "minutes"),
        "is missing",
    ),
    "copies": (rows(lambda _: np.arange(ROWS + 60) % ROWS), ("volume-change",), "a copy of another record"),
    "source lost": (rows(lambda columns: columns["depot"] != "South"), ("drift", "depot"), "The dataset has"),
}


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    assert [alarms(recorded(orders(number), folder, day(number))) for number in range(NIGHTS)] == [[]] * NIGHTS
    return folder


@pytest.fixture
def folder(learnt, tmp_path):
    shutil.copytree(learnt / "history", tmp_path / "history")
    return tmp_path


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.slow
def test_a_fault_is_one_finding_on_every_night_until_it_is_repaired(folder, name):
    plant, blamed, words = FAULTS[name]
    for number in range(NIGHTS, NIGHTS + 3):
        report = recorded(plant(orders(number)), folder, day(number))
        (found,) = alarms(report)
        assert found[0] == blamed[0]
        assert set(blamed) <= set(found)
        assert words in report.findings[0].message
    assert alarms(recorded(orders(99) | {"placed": orders(17)["placed"]}, folder, day(17))) == []


@pytest.mark.slow
def test_a_lasting_fault_never_becomes_normal_and_hides_no_other(folder):
    for number in range(NIGHTS, NIGHTS + 45):
        assert alarms(recorded(times("minutes", 2)(orders(number)), folder, day(number))) == [("drift", "minutes")]
    report = recorded(FAULTS["upper case"][0](orders(59)), folder, day(59))
    assert alarms(report) == [("drift", "depot")]


def test_after_accept_both_levels_pass_and_no_other(folder):
    assert alarms(recorded(times("minutes", 4)(orders(14)), folder, day(14))) == [("drift", "minutes")]
    accept(folder / "history")
    for number in (15, 16, 17):
        passes = {
            factor: not alarms(audited(times("minutes", factor)(orders(number)), folder, day(number)).report)
            for factor in (1, 2, 4, 8, 60)
        }
        assert passes == {1: True, 2: False, 4: True, 8: False, 60: False}
        recorded(times("minutes", 4)(orders(number)), folder, day(number))


def test_accepting_a_new_value_does_not_excuse_the_next(folder):
    def with_depot(name, number):
        return changed("depot", lambda values, _: np.where(np.arange(ROWS) % 7, values, name))(orders(number))

    assert alarms(recorded(with_depot("Dock", 14), folder, day(14))) == [("drift", "depot")]
    accept(folder / "history")
    assert alarms(audited(with_depot("Dock", 15), folder, day(15)).report) == []
    assert alarms(audited(orders(15), folder, day(15)).report) == []
    assert alarms(audited(with_depot("Quay", 15), folder, day(15)).report) == [("drift", "depot")]


def test_a_few_nulls_and_a_wet_day_pass(folder):
    columns = times("rain", 2)(orders(14))
    columns["weight"] = np.ma.array(columns["weight"], mask=np.arange(ROWS) < 2)
    report = audited(columns, folder, day(14)).report
    assert (alarms(report), [each.code for each in report.findings if "weight" in each.features]) == (
        [],
        ["schema-change"],
    )


def test_ids_are_not_new_on_a_night_small_enough_to_list_them(folder):
    report = audited(rows(lambda _: slice(100))(orders(14)), folder, day(14)).report
    assert alarms(report) == [("volume-change",)]


def test_no_samples_names_no_segment(folder):
    report = audited(FAULTS["unit in a segment"][0](orders(14)), folder, day(14), samples=False).report
    assert (alarms(report), "West" in report.model_dump_json()) == ([("drift", "minutes")], False)


def test_the_printed_command_shows_the_records(folder):
    columns = FAULTS["unit in a segment"][0](orders(14))
    listed = to_arrow(columns).to_pylist()
    kept = ({k: v.encode() if isinstance(v, str) else v for k, v in row.items() if v is not None} for row in listed)
    data = write_shards(folder / "data", [example(**row) for row in kept])
    night = "--history", folder / "history", "--as-of", day(14)
    assert shardwise("audit", data, "--out", folder / "out", *night).status == 0
    command = shlex.split(load_report(folder / "out").findings[0].fix.splitlines()[-2])[1:]
    printed = shardwise(*command, "-n", ROWS).out.splitlines()
    assert len(printed) == ((columns["depot"] == "West") & ~columns["minutes"].mask).sum()
    assert all("West" in json.dumps(json.loads(line)) for line in printed)


@pytest.mark.slow
def test_with_state_the_new_partition_is_judged(tmp_path):
    def night(number, shout=False, add=True):
        names = np.random.default_rng(number).choice(["North", "South"], 100)
        records = [
            example(depot=(name.upper() if shout else name).encode(), n=100 * number + row)
            for row, name in enumerate(names)
        ]
        if add:
            write_shards(tmp_path / "table" / f"p{number}", records)
        flags = "--history", tmp_path / "history", "--as-of", day(number), "--state", tmp_path / "state"
        shardwise("audit", tmp_path / "table", "--out", tmp_path / "out", *flags)
        return load_report(tmp_path / "out")

    for number in range(-9, 0):
        write_shards(
            tmp_path / "table" / f"p{number}", [example(depot=b"North", n=100 * number + row) for row in range(100)]
        )
    assert [alarms(night(number)) for number in range(2)] == [[], []]
    for add in (True, False):  # A retry judges the same partition, although its state is stored by then.
        report = night(2, shout=True, add=add)
        (found,) = [each for each in report.findings if each.code == "drift"]
        assert "in 100% of values" in found.message
    printed = shardwise(*shlex.split(found.fix.splitlines()[-2])[1:]).out.splitlines()
    assert len(printed) == 100
    assert Night.unpack((tmp_path / f"history/nights/{day(2)}.night").read_bytes()).split("all").records == 100
    assert ("volume-change",) in alarms(night(3, add=False))


@pytest.mark.parametrize("seed", range(5))
def test_row_samples_merge_to_the_sample_of_the_whole(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(row_sample, "ROWS", 40)
    rng = np.random.default_rng(seed)
    kinds = [lambda n: n, lambda n: n / 2, lambda n: b"x" * n, lambda n: [n, 0]]
    records = [
        example(n=n, **{name: kinds[(n + len(name)) % 4](n) for name in ("a", "bb") if n % (len(name) + 2)})
        for n in rng.integers(0, 120, 200).tolist()
    ]

    def sample(name, part):
        (shard,) = find_shards(str(write_shards(tmp_path / name, part))).shards
        return RowSample.merge(map(RowSample.of, read_batches(shard, Config().limits)))

    def described(found):
        columns = {
            key: (repr(c.numbers.tolist()), c.texts.tolist(), c.is_text.tolist()) for key, c in found.columns.items()
        }
        return found.records, found.hashes.tolist(), columns

    cuts = sorted(rng.choice(np.arange(1, 200), 3, replace=False))
    a, b, c, d = (sample(str(start), records[start:end]) for start, end in zip([0, *cuts], [*cuts, 200], strict=True))
    whole = sample("whole", records)
    assert described(RowSample.merge([RowSample.merge([d, RowSample(), b]), RowSample.merge([c, a])])) == described(
        whole
    )
    for n, text in zip(
        whole.columns[FeatureId("n")].numbers.astype(int), whole.columns[FeatureId("a")].texts, strict=True
    ):
        assert text == (b"x" * min(n, row_sample.TEXT_BYTES) if n % 3 and (n + 1) % 4 == 2 else b"")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.slow
def test_odd_columns_never_end_an_audit(tmp_path):
    rng = np.random.default_rng(0)
    odd = [
        lambda n: np.zeros(n),
        lambda n: np.full(n, np.nan),
        lambda n: rng.choice([np.inf, -np.inf, 1e38, 1e-38, 0, np.nan], n),
        lambda n: np.ma.array(rng.normal(size=n), mask=rng.random(n) < rng.choice([0.5, 0.99, 1])),
        lambda n: rng.normal(size=n) * 10.0 ** rng.integers(-9, 9),
        lambda n: rng.choice([-(2**63), 2**63 - 1, 0], n),
        lambda n: np.full(n, ""),
        lambda n: rng.choice(["", "é", "9999-99-99 99:99", "0000-00-00", "7:05"], n),
        lambda n: rng.normal(size=(n, 3)) * rng.integers(0, 2, 3),
    ]
    for number in range(30):
        count = rng.choice([1, 25, 90], p=[0.1, 0.3, 0.6])
        columns = {f"steady{at}": each(count) for at, each in enumerate(odd)}
        columns |= {f"late{at}": odd[at if number < 13 else rng.integers(len(odd))](count) for at in range(len(odd))}
        report = recorded(columns, tmp_path, day(number), fail_on="never")
        assert "nan" not in " ".join(each.message for each in report.findings if each.code == "drift").split()
        accept(tmp_path / "history")
