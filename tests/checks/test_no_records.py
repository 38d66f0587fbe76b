"""An input with no records at all fails every command."""

import gzip

import pytest

from tests.support.running import findings, shardwise


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/a").write_bytes(b"")
    (tmp_path / "data/b").write_bytes(gzip.compress(b""))
    return tmp_path / "data"


def test_it_is_one_error(empty):
    assert [(found.code, found.severity) for found in findings(empty)] == [("empty-shard", "error")]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("audit DATA --out OUT", 1),
        ("audit DATA --out OUT --any-message", 1),
        ("head DATA", 2),
        ("spec DATA", 2),
        ("diff DATA DATA", 2),
        ("reshard DATA --out OUT", 2),
        ("normalize DATA --out OUT", 2),
        ("convert DATA --out OUT --to jsonl", 2),
    ],
)
def test_no_command_exits_0(tmp_path, empty, command, status):
    ran = shardwise(*({"DATA": empty, "OUT": tmp_path / "out"}.get(word, word) for word in command.split()))
    assert (ran.status, "Traceback" in ran.err) == (status, False)
