"""What the command line's own process imports."""

import subprocess
import sys

import pytest

from shardwise import Config
from shardwise.pipelines.cli.starting import needs_core_only

_AUDIT = """
import sys
from shardwise.pipelines import cli
status = cli.run(sys.argv[2:], owns_process=sys.argv[1] == "True")
print(status, [name for name in ("pandas", "apache_beam.io.gcp.gcsfilesystem") if name in sys.modules])
"""


@pytest.mark.parametrize(
    ("owns_process", "loaded"),
    [(True, []), pytest.param(False, ["pandas", "apache_beam.io.gcp.gcsfilesystem"], marks=pytest.mark.slow)],
)
def test_only_the_command_lines_own_process_goes_without_beams_extras(tmp_path, owns_process, loaded):
    (tmp_path / "a.csv").write_text("price,name\n1.5,a\n2.5,b\n")
    arguments = [str(owns_process), "audit", tmp_path / "a.csv", "--out", tmp_path / "out", "--rule", "p=price > 0"]
    done = subprocess.run([sys.executable, "-c", _AUDIT, *arguments], capture_output=True, text=True, timeout=300)
    assert (done.stdout.splitlines()[-1], done.stderr) == (f"0 {loaded}", "")


@pytest.mark.parametrize(
    "settings",
    [
        {"inputs": ["gs://bucket/data"]},
        {"splits": {"train": ["s3://bucket/data"]}},
        {"history": "gs://bucket/history"},
        {"runner": "flink"},
        {"beam_args": ["--direct_running_mode=multi_processing"]},
        {"statistics": {"stock_tfdv": True}},
        {"schema": "schema.pbtxt"},
        {"decode": True},
    ],
)
def test_stores_clusters_and_tensorflow_get_all_of_beam(settings):
    assert needs_core_only(Config())
    assert not needs_core_only(Config.model_validate(settings))
