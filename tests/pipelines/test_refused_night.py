"""An audit that the history refuses leaves the earlier audit as it was."""

from tests.support.records import example, write_shards
from tests.support.rewrites import files
from tests.support.running import read_report, shardwise


def test_the_earlier_audit_outlives_a_refused_table_and_not_a_rerun(tmp_path):
    out = tmp_path / "out"
    flags = ("--out", out, "--history", tmp_path / "history", "--as-of", "2026-03-01", "--workers", 1)
    first = write_shards(tmp_path / "first", [example(x=row) for row in range(60)])
    other = write_shards(tmp_path / "other", [example(y=row) for row in range(50)])
    assert shardwise("audit", first, *flags).status == 0
    before = files(out)
    ran = shardwise("audit", other, *flags)
    assert (ran.status, "another table" in ran.err, files(out)) == (2, True, before)
    assert shardwise("audit", first, *flags, "--no-statistics").status == 0
    assert (read_report(out)["records"], list(out.rglob("FeatureStats.pb"))) == (60, [])
