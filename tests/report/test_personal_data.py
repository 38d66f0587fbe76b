"""No byte that an audit writes or prints holds an e-mail address, a phone number or a card number of the data."""

import contextlib
import lzma
import random
import re
import runpy
import zlib

import numpy as np
import pytest

from shardwise import find_shards, load_schema, load_statistics
from shardwise.config import Limits
from shardwise.drift.history import night as nights
from shardwise.outputs.stored.protos import read_statistics
from shardwise.personal import masked
from shardwise.records.batch import read_batches
from shardwise.state.row_sample import RowSample
from shardwise.summary.patterns import patterns_of
from tests.support import media
from tests.support.records import example, write_shard, write_shards
from tests.support.running import read_report, shardwise

CARDS = ["4111111111111111", "5555555555554444", "4012888888881881"]
TRACES = re.compile(rb"canary|555.?01\d\d|" + "|".join(CARDS).encode(), re.IGNORECASE)
SCHEMA = """
feature { name: "contact" type: BYTES domain: "contacts" drift_comparator { infinity_norm { threshold: 0.01 } } }
feature { name: "city" type: BYTES string_domain { value: ["oslo", "lima"] } }
feature { name: "card" type: BYTES int_domain { max: 5 } }
string_domain { name: "contacts" value: ["canary0@example.com", "canary1@example.com"] }
"""
WORDS = [f"w{number}" for number in range(500)]


def write(folder, night, numbers=True):
    rng, picture = random.Random(night), media.image(np.random.default_rng(0), "PNG")
    for split in ("train", "eval"):
        records = []
        for n in range(160):
            who = f"canary{n % (3 + night)}@example.com"
            prose = " ".join(random.Random(n if n < 9 else rng.random()).sample(WORDS, 30))
            features = {
                "contact": who.upper() if n == 7 else who,
                "label": who,
                "user_id": f"canary{n // 4}@example.org",
                "unique": f"canary{rng.random()}@example.com",
                "constant": "canary@example.net",
                "city": "canary@example.de" if n == 150 else ["oslo", "lima"][n % 2],
                "text": f"{prose} ask Canary at canary.{n}@example.com",
                "latin": b"caf\xe9 canary@example.com",
                "mixed": n if n % 2 else who,
                "image/encoded": picture if n else b"canary@example.com",
                "image/format": "png" if n > 1 else who,
                "image/filename": f"{who}.png",
                "image/object/class/label": n % 2,
                "image/object/class/text": who,
                **{f"image/object/bbox/{side}": 0.2 + 0.5 * ("a" in side) for side in ("xmin", "xmax", "ymin", "ymax")},
            }
            if numbers:
                features |= {"phone": f"41555501{n % 20:02}", "card": CARDS[n % 3], f"from/{who}": n if n % 2 else "x"}
            records.append(example(features, lists={"turns": [["hello"], [who]]}))
        write_shard(folder / split / "owner=canary%40example.com" / "part-0", records[:80])
        write_shard(folder / split / "owner=nobody" / "part-0", records[80:])
    return folder


def contents(data):
    """The bytes, and all that any zlib or xz stream in them unpacks to."""
    yield data
    for start in re.finditer(rb"\x78[\x01\x5e\x9c\xda]|\xfd7zXZ", data):
        unpacker = zlib.decompressobj() if data[start.start()] == 0x78 else lzma.LZMADecompressor()
        with contextlib.suppress(zlib.error, lzma.LZMAError):
            yield from contents(unpacker.decompress(data[start.start() :]))


def leaks(folder, *printed):
    written = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    found = {}
    for name, data in {**written, "terminal": "".join(printed).encode()}.items():
        for each in contents(data):
            if trace := TRACES.search(each):
                found[name] = each[max(trace.start() - 80, 0) : trace.end() + 40]
    return found


def run(*arguments):
    ran = shardwise(*arguments)
    assert ran.status in (0, 1), ran.err
    return ran.out + ran.err


def test_the_search_sees_into_stored_formats(tmp_path):
    data = write_shards(tmp_path / "data", [example({"bird": "canary"})] * 30)
    run(
        "audit", data, "--out", tmp_path / "w/out", "--history", tmp_path / "w/history", "--state", tmp_path / "w/state"
    )
    assert {name.split("/")[0] for name in leaks(tmp_path / "w")} >= {"out", "history", "state"}


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--near-duplicates"], ["--no-samples", "--duplicates"], ["--stock-tfdv"]])
def test_nothing_that_is_written_or_printed_has_personal_data(tmp_path, flags):
    (schema := tmp_path / "schema.pbtxt").write_text(SCHEMA)
    (config := tmp_path / "config.yaml").write_text(
        "statistics: {slices: [{contact: null}, {card: null}, {label: [canary1@example.com, canary99@example.com]}]}"
    )
    kept, printed = tmp_path / "written", []
    is_compared = "--stock-tfdv" not in flags  # That takes long.
    for night in (0, 1) if is_compared else (1,):
        arguments = [
            *("audit", write(tmp_path / f"data{night}", night, numbers=bool(night)), "--out", kept / f"out{night}"),
            *("--history", kept / "history", "--as-of", f"2024-01-0{night + 1}", "--state", kept / f"state{night}"),
            *("--config", config, "--junit", kept / f"junit{night}.xml", "--group", "user_id", *flags),
            *("--rule", "number=contact::int > 0", "--rule", "raises=strptime(upper(text), '%Y') < now()"),
        ]
        references = ["--schema", schema, *["--baseline", kept / "out0"] * is_compared]
        printed.append(run(*arguments, *(references if night else [])))
    assert leaks(kept, *printed) == {}
    found = read_report(kept / "out1")["findings"]
    assert {"personal-data", "schema-violation", "split-leakage"} <= {each["code"] for each in found}
    assert "updated_schema.pbtxt" not in {path.name for path in (kept / "out1").iterdir()}
    files = runpy.run_path(str(kept / "out1/feature_spec.py"))["FILES"]
    assert sorted(files["train"]) == sorted(map(str, (tmp_path / "data1/train").glob("*/part-0")))


@pytest.mark.slow
def test_a_rewrites_schema_and_manifest_have_none(tmp_path):
    data, out = write(tmp_path / "data", 0), tmp_path / "out"
    printed = run("normalize", data, "--out", out, "--where", "contact <> 'canary0@example.com'")
    assert {name: text for name, text in leaks(out, printed).items() if "Split-" not in name} == {}
    assert "canary1@example.com" in run("head", data, "--finding", "personal-data")


def _contacts(folder, share_of_first, seed):
    rng = random.Random(seed)
    people = [0 if rng.random() < share_of_first else rng.randrange(12) for _ in range(1500)]
    records = [example(contact=f"canary{each}@example.com", own=f"p{rng.random()}@example.com") for each in people]
    return write_shards(folder, records)


def test_counts_stay_true_and_the_data_passes_its_schema(tmp_path):
    import tensorflow_data_validation as tfdv

    data = _contacts(tmp_path / "data", 0, 0)
    run("audit", data, "--out", tmp_path / "out")
    schema, described = load_schema(tmp_path / "out"), load_statistics(tmp_path / "out")
    contact, own = (each.string_stats for each in described.datasets[0].features)
    assert (contact.unique, sum(each.frequency for each in contact.top_values)) == (12, 1500)
    assert contact.avg_length == pytest.approx(19.17, abs=0.05)
    assert own.unique == pytest.approx(1500, rel=0.02)
    assert not schema.string_domain
    assert not tfdv.validate_statistics(described, schema).anomaly_info


@pytest.mark.slow
def test_drift_is_seen_and_not_invented_even_from_a_baseline_that_has_the_values(tmp_path):
    run("audit", _contacts(tmp_path / "first", 0, 0), "--out", base := tmp_path / "base")
    old = read_statistics(str(base), "all", 1500, "baseline")
    plain = {masked(value := f"canary{each}@example.com"): value for each in range(12)}
    for bucket in old.datasets[0].features[0].string_stats.rank_histogram.buckets:
        bucket.label = plain[bucket.label]
    (base / "statistics/Split-all/FeatureStats.pb").write_bytes(old.SerializeToString())
    for share, drifted in [(0, []), (0.8, [["contact"]])]:
        out = tmp_path / f"out{share}"
        printed = run("audit", _contacts(tmp_path / f"next{share}", share, 1), "--out", out, "--baseline", base)
        assert [each["features"] for each in read_report(out)["findings"] if each["code"] == "drift"] == drifted
        assert leaks(out, printed) == {}


def test_a_night_of_the_first_format_opens_with_stand_ins():
    feature = {"kinds": ["bytes"], "total": 5, "counts": [["canary@example.com", "none"], [3, 2]]}
    splits = {"all": {"records": 5, "features": [["contact", False, feature]]}}
    packed = nights._FIRST_PACKING.pack({"date": "2024-01-01", "failed": False, "changed": [], "splits": splits}, [b""])
    (summary,) = nights.Night.unpack(packed).splits["all"].features.values()
    assert summary.counts == {masked("canary@example.com"): 3, "none": 2}


def test_a_night_sees_how_personal_values_are_written(tmp_path):
    records = [example(n=n, call="(415) 555-0132" if n % 4 else "415.555.0100") for n in range(200)]
    (batch,) = read_batches(find_shards(write_shards(tmp_path, records)).shards[0], Limits())
    sample = RowSample.merge([RowSample.of(batch)])
    found = patterns_of(sample, list(sample.columns), ())
    assert found.formats["call"].shapes == {"(9) 9-9": 150, "9.9.9": 50}
    assert (found.formats["call"].distinct, found.formats["call"].longest) == (2, 14)
    assert found.segments == [("call", masked("(415) 555-0132")), ("call", masked("415.555.0100"))]


def test_no_state_is_kept_that_has_hashes_of_phone_numbers(tmp_path):
    data = write_shards(tmp_path / "data", [example(phone=f"+1415555{n:04}", x=n) for n in range(50)])
    (config := tmp_path / "config.yaml").write_text("checks: {personal-data: {severity: 'off'}}")
    run("audit", data, "--out", tmp_path / "out", "--state", tmp_path / "state", "--config", config)
    assert not list((tmp_path / "state").glob("*.state"))
