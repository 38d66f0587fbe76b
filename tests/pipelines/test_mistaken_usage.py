"""Mistakes at the command line and in Python, none of which may cost a file or pass a gate."""

import os
import subprocess
import sys

import pytest

from shardwise import Config, ShardwiseError, load_config
from tests.support.records import example, write_shards
from tests.support.rewrites import files
from tests.support.running import shardwise


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_shards(tmp_path / "data", [example(x=1)], [example(x=2)])


@pytest.fixture
def refused(data, tmp_path):
    """Runs a command that must stop and change no file, and gives its message."""

    def attempt(*arguments):
        before = files(tmp_path)
        ran = shardwise(*arguments)
        assert (ran.status, ran.err.count("\n"), files(tmp_path)) == (2, 1, before), ran.err
        return ran.err

    return attempt


@pytest.mark.parametrize("junit", ["data/part-0", "data"])
def test_junit_replaces_only_an_earlier_report(refused, junit):
    assert "is not a JUnit report" in refused("audit", "--out", "out", "--junit", junit, "data/part-1")
    for _ in range(2):
        assert shardwise("audit", "data", "--out", "out", "--no-statistics", "--junit", "junit.xml").status == 0


def test_an_audit_leaves_a_schema_that_no_audit_wrote(refused):
    assert shardwise("normalize", "data", "--out", "out").status == 0
    assert "has schema/schema.pbtxt, which no audit wrote" in refused("audit", "out", "--out", "out")


def test_an_audit_knows_its_own_schema_behind_a_link(refused):
    shardwise("audit", "data", "--out", "out", "--no-statistics")
    os.symlink("out", "link")
    assert "its own input" in refused("audit", "data", "--out", "out", "--schema", "link/schema/schema.pbtxt")


def test_a_rewrite_stays_out_of_the_folder_that_it_reads(refused):
    assert "is inside the input" in refused("reshard", "data", "--out", "data/v2")
    assert shardwise("reshard", "data", "--out", "data_v2").status == 0
    assert shardwise("reshard", "data/part-*", "--out", "data/v2").status == 0


@pytest.mark.parametrize("flag", ["--baseline", "--schema", "--config", "--junit", "--out"])
def test_an_unset_variable_switches_nothing_off(refused, flag):
    assert "Is it an unset variable?" in refused("audit", "data", "--out", "out", flag, "")


@pytest.mark.parametrize("late", [["data/part-1"], ["--job_name=a", "data/part-1"], ["--dedupe"], ["--shards=2"]])
def test_beam_is_not_left_to_drop_what_was_meant_for_shardwise(refused, late):
    assert "Only Beam's options may follow" in refused("reshard", "data/part-0", "--out", "out", "--", *late)


def test_head_drops_no_input_either(refused):
    assert "Only Beam's options may follow" in refused("head", "data/part-0", "--", "data/part-1")


@pytest.mark.parametrize("flag", ["--max_num_wokers", "--max-num-workers"])
def test_a_misspelt_beam_flag_gets_a_warning(data, flag):
    ran = shardwise("reshard", "data", "--out", "out", "--", f"{flag}=3")
    assert (ran.status, ran.err) == (0, f"warning: Beam has no option {flag}. Did you mean --max_num_workers?\n")


def test_an_s3_key_whose_variable_is_empty_is_no_mistake(data, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "earlier")
    ran = shardwise("reshard", "data", "--out", "out", "--", "--s3_session_token")
    assert (ran.status, ran.err, os.environ["AWS_SESSION_TOKEN"]) == (0, "", "")


def test_beams_aliases_and_a_runners_own_flags_get_no_warning(data):
    flags = ["--experiment=a", "--worker_machine_type", "n2", "--no_use_public_ips", "--checkpointing_interval=9"]
    ran = shardwise("reshard", "data", "--out", "out", "--", *flags)
    assert (ran.status, ran.err) == (0, "")


@pytest.mark.parametrize(
    ("command", "status"), [("audit --no-statistics data/part-0", 0), ("reshard --skip-damaged data", 1)]
)
@pytest.mark.slow
def test_a_closed_pipe_does_not_change_the_exit_status(data, command, status):
    with (data / "part-1").open("ab") as shard:
        shard.write(b"cut")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([sys.executable, "-m", "shardwise", *command.split(), "--out", "out"], stdout=writing)
    os.close(writing)
    assert done.returncode == status


def test_a_config_takes_paths_and_complains_as_the_commands_do(tmp_path):
    assert Config(baseline=tmp_path).baseline == str(tmp_path)
    with pytest.raises(ShardwiseError, match=r"unknown key 'wokers'.*workers"):
        Config(wokers=1)
    (tmp_path / "config.yaml").write_text("workers: 0")
    with pytest.raises(ShardwiseError, match=r"config\.yaml: workers: Input should be greater than 0"):
        load_config(tmp_path / "config.yaml")
