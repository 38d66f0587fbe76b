"""Real TFX, on Shardwise's schema and statistics. `make test-tfx` installs it."""

import os
import subprocess
from pathlib import Path

from tests.support.manual import blocks
from tests.support.records import example, write_shard
from tests.support.running import ROOT, shardwise


def record(row, split):
    optional = {"rating": 5} if row % 2 else {}
    label = {"label": row % 2} if split == "train" else {}
    words = {"words": ["a"] * (3 + row % 3), "words_lengths": [2, 1 + row % 3]}
    bag = {"bag_indices": [1, 7][: 1 + row % 2], "bag_values": [1.0, 2.0][: 1 + row % 2]}
    return example(optional | label | words | bag, size=row % 11, colour=["red", "blue"][row % 2])


def test_the_documented_pipeline_runs_on_our_schema_and_statistics(tmp_path):
    for split in ("train", "eval"):
        write_shard(tmp_path / f"raw/Split-{split}/part", [record(row, split) for row in range(110)])
    assert (
        shardwise("reshard", tmp_path / "raw", "--out", tmp_path / "data", "--layout", "tfx", "--shards", 2).status == 0
    )
    assert shardwise("audit", tmp_path / "data", "--out", tmp_path / "audit", "--fail-on", "never").status == 0

    ((_, documented),) = blocks("docs/tensorflow.md", "python tfx")
    script = f"{documented}\nimport pipeline_end\npipeline_end.run(tfx, schema, statistics, examples, validator)"
    done = subprocess.run(
        [ROOT / ".venv-tfx/bin/python", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-4000:]
    assert sorted(line for line in done.stdout.splitlines() if line.startswith(("anomalies", "mean"))) == [
        "anomalies Split-eval []",
        "anomalies Split-train []",
        "mean ratings 0.5",
        "mean sentences 2.0",
        "mean size 0.5",
        "mean weight 2.0",
    ]
