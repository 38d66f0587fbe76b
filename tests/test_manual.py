"""The examples in docs/, run as they are typed."""

import random
import re

import pytest

from shardwise import load_config
from tests.support.manual import blocks, run_page
from tests.support.records import example, write_shard
from tests.support.running import ROOT

PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("tf-data.md", "'size': TensorShape([40])"),
        ("tfds.md", "40 {'colour': <tf.Tensor"),
        ("tfx.md", "Found nothing wrong. The full report is in checked"),
        ("rewriting.md", "Read 40 records, rejected 0, and wrote 40 to 4 shards"),
        ("nightly.md", "passed, so there is nothing to accept"),
        ("comparing.md", "Found nothing wrong. The full report is in audits/tuesday"),
        ("python.md", "passed"),
        ("converting.md", "Both hold the same 40 records."),
        ("incremental.md", "Read 0 shards, and reused the state of 1."),
        ("rules.md", "wrote 40 to 1 shard"),
    ],
)
def test_examples_run(tmp_path, page, printed):
    records = [example(colour=["red", "blue"][row % 2], size=row, tags=["a"] * (1 + row % 3)) for row in range(40)]
    write_shard(tmp_path / "data/toys-train.tfrecord-00000-of-00001", records)
    assert printed in run_page(f"docs/{page}", tmp_path)


@pytest.mark.slow
def test_a_leaky_set_goes_to_a_clean_split(tmp_path):
    rng = random.Random(0)
    rows = [{"embedding": [rng.random() for _ in range(8)], "label": row % 3} for row in range(150)]
    for split, some in {"train": [*rows[:123], rows[0]], "val": rows[120:]}.items():
        write_shard(
            tmp_path / f"data/{split}.tfrecord", [example(row, id=f"{split}-{n}") for n, row in enumerate(some)]
        )
    printed = " ".join(run_page("docs/leaks.md", tmp_path).split())
    assert "train also holds 3 of 30 records of val" in printed
    assert "Found nothing wrong. The full report is in checked" in printed


@pytest.mark.slow
def test_a_detection_set_goes_from_faults_to_clean_shards(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    printed = " ".join(run_page("docs/detection.md", tmp_path).split())
    for _, shown in blocks("docs/detection.md", "text"):
        assert " ".join(shown.split()) in printed


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")])
def test_configs_load(tmp_path, page):
    for _, text in blocks(page, "yaml"):
        (tmp_path / "config.yaml").write_text(text)
        assert load_config(str(tmp_path / "config.yaml")).model_fields_set


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", (ROOT / page).read_text())
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []
