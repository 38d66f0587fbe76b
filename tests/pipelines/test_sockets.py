"""A local job listens on nothing. tests/runners has the modes that need sockets."""

import pytest

from tests.support.records import example, framed
from tests.support.running import read_report
from tests.support.sockets import watch


@pytest.mark.slow
def test_a_default_audit_of_5000_shards_listens_on_nothing(tmp_path):
    (data := tmp_path / "data").mkdir()
    for number in range(5000):
        (data / f"part-{number}").write_bytes(framed([example(id=number)]))
    assert watch("audit", data, "--out", tmp_path / "out") == (0, set())
    assert read_report(tmp_path / "out")["shard_count"] == 5000
