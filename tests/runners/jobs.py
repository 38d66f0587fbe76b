"""The jobs that every runner is given, the data that they read, and what must come out alike."""

import gzip
import json
import re

from tensorflow_metadata.proto.v0 import statistics_pb2

from tests.runners.stores import files_in
from tests.support.records import example, write_shard

_CHART_DATA = re.compile(rb'<script type="application/json" id="data">.*?</script>')  # In report.html.

JOBS = {
    "audit": ["audit", "--duplicates", "--rule", "brief=minutes<49"],
    "normalize": [
        *["normalize", "--skip-damaged", "--shards", "3", "--compression", "gzip", "--where", "id%9>0"],
        *["--rule", "brief=minutes<49", "--reject", "brief", "--reject", "length-conflict"],
    ],
    "reshard": ["reshard", "--skip-damaged", "--shards", "5", "--shuffle", "--seed", "7", "--dedupe"],
}
CONVERT = ["convert", "--to", "parquet", "--skip-damaged", "--keep", "id", "--keep", "tags", "--sample", "0.5"]
FROM_TEXT = ["convert", "--to", "tfrecord", "--skip-damaged"]


def write_troubled_data(folder, rows=400):
    """Two splits in three compressions, with conflicts of kind, length and presence, repeats and damage."""

    def record(shard, row):
        if shard in (0, 6) and row >= rows - 3:
            return record(0, rows - row)
        features = {
            "id": shard * rows + row,
            "colour": ["red", "green", "blue"][row % 3],
            "minutes": float(row % 50) if shard == 2 else row % 50,
            "embedding": [row / 8] * (3 if shard == 3 and row % 2 else 4),
            "tags": ["tag"] * (1 + row % 3),
        }
        return example(features if shard == 4 else features | {"label": row % 2})

    for shard, compression in enumerate(["none", "none", "gzip", "zlib", "none", "none", "none"]):
        path = folder / f"Split-{'eval' if shard == 6 else 'train'}" / f"part-{shard}"
        stored = bytearray(write_shard(path, [record(shard, row) for row in range(rows)], compression).read_bytes())
        if shard == 1:
            stored[len(stored) // 2] ^= 0x40
        path.write_bytes(stored[:-9] if shard == 5 else stored)
    write_shard(folder / "Split-train/part-empty", [])
    return folder


def write_text_tables(folder):
    """Three days, of which only the last shows the columns' kinds. One has a bad row."""
    folder.mkdir()
    (folder / "1.csv").write_text("price,zip\n" + "".join(f"{row},{row + 10000}\n" for row in range(300)) + "1,2,3\n")
    (folder / "2.jsonl").write_text('{"price": 2, "tags": ["a"]}\n')
    (folder / "3.csv.gz").write_bytes(gzip.compress(b"zip;price\r\n01234;19.99\r\n"))
    return folder


def write_earlier_data(folder):
    """The night before the troubled data: fewer records, other colours, and a feature that has since gone."""
    records = [example(id=row, colour="red" if row % 9 else "blue", tags=["tag"], gone=1.5) for row in range(900)]
    return write_shard(folder / "Split-train/part-0", records).parents[1]


def contract_flags(folder):
    """A schema that is in no file, as `Config(schema=proto)` keeps it, and a spec that only the launcher has."""
    schema = 'feature { name: "id" type: INT int_domain { max: 9 } }'
    (folder / "config.yaml").write_text(json.dumps({"schema_text": schema}))
    (folder / "spec.py").write_text("import tensorflow as tf\nSPEC = {'label': tf.io.FixedLenFeature([], tf.int64)}")
    return ["--config", folder / "config.yaml", "--spec", folder / "spec.py"]


def breaches(out):
    """What an audit with the `contract_flags` found of them, and whether it wrote the updated schema."""
    files = files_in(out)
    findings = json.loads(files["report.json"])["findings"]
    found = [(each["code"], each["features"]) for each in findings if each["count"]]
    return ("schema-violation", ["id"]) in found, ("spec-mismatch", ["label"]) in found, "updated_schema.pbtxt" in files


def changes(out):
    """What an audit found against its baseline."""
    findings = json.loads(files_in(out)["report.json"])["findings"]
    of_baseline = [found for found in findings if found["code"] in ("schema-change", "volume-change", "drift")]
    return [(found["code"], found["features"], found["message"]) for found in of_baseline]


def outcome(out, data):
    """Every file that a job wrote, less the names of its folders and what sketches only estimate."""

    def placeless(content):
        content = content.replace(f"{data}-clean".encode(), b"clean")  # Where a fix writes, beside a remote input.
        return _CHART_DATA.sub(b"", content).replace(str(out).encode(), b"OUT").replace(str(data).encode(), b"DATA")

    return {
        name: _exact_statistics(content) if name.endswith("FeatureStats.pb") else placeless(content)
        for name, content in files_in(out).items()
    }


def _exact_statistics(content):
    (dataset,) = statistics_pb2.DatasetFeatureStatisticsList.FromString(content).datasets
    exact = {}
    for feature in dataset.features:
        common = getattr(feature, feature.WhichOneof("stats")).common_stats
        numbers = feature.num_stats
        exact[tuple(feature.path.step)] = (common.num_non_missing, common.tot_num_values, numbers.min, numbers.max)
    return dataset.num_examples, exact
