"""Standard output and standard error may be full or closed."""

import subprocess
import sys

import pytest

from tests.support.records import example, write_shards


def run(tmp_path, arguments, redirection):
    write_shards(tmp_path / "data", [example(x=1)], [example(x=0.5)])
    command = ["sh", "-c", f'"$0" -m shardwise {arguments} {redirection}', sys.executable]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)


@pytest.mark.parametrize("redirection", ["> /dev/full", ">&-"])
@pytest.mark.parametrize("arguments", ["head data", "spec data", "explain drift", "--help"])
@pytest.mark.slow
def test_a_command_whose_output_is_lost_fails_plainly(tmp_path, arguments, redirection):
    ran = run(tmp_path, arguments, redirection)
    assert (ran.returncode, "Traceback" in ran.stderr) == (2, False)
    assert ran.stderr.splitlines()[-1].startswith("error: Cannot write to standard output")


def test_an_audit_keeps_its_exit_status(tmp_path):
    ran = run(tmp_path, "audit data --out out --no-statistics", "> /dev/full")
    assert (ran.returncode, ran.stderr.startswith("warning: Cannot write to standard output")) == (1, True)
    assert (tmp_path / "out/report.json").exists()


@pytest.mark.parametrize("redirection", ["2> /dev/full", "2>&-"])
def test_losing_standard_error_changes_no_exit_status(tmp_path, redirection):
    assert [run(tmp_path, f"head {given}", redirection).returncode for given in ("data", "absent")] == [0, 2]
