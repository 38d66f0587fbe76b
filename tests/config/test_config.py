import pytest

from shardwise import Config, ShardwiseError, load_config
from tests.support.records import example, write_shard
from tests.support.running import ROOT, read_report, shardwise


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_the_shipped_configs_load(path):
    config = load_config(str(path))
    assert config.out
    assert config.inputs or config.splits


def test_a_config_alone_runs_an_audit_and_flags_win(tmp_path):
    shard = write_shard(tmp_path / "shard", [example(x=float("nan"))])
    config = tmp_path / "audit.yaml"
    config.write_text(f"splits:\n  train: {shard}\nout: {tmp_path}/out\nfail_on: warning\nstatistics:\n  enabled: no\n")
    assert shardwise("audit", "--config", config).status == 1
    assert list(read_report(tmp_path / "out")["splits"]) == ["train"]
    assert shardwise("audit", "--config", config, "--fail-on", "error").status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("worker: 2", "unknown key 'worker'. Did you mean 'workers'?"),
        ("limits:\n  record-size: 2", "limits: unknown key 'record-size'. Did you mean 'record_size'?"),
        ("checks:\n  nonfinite: {severity: info}", "Did you mean 'non-finite'?"),
        ("workers: many", "workers: Input should be a valid integer"),
        ("limits: 3", "limits: Input should be a set of `key: value` lines"),
        ("workers: 1\nworkers: 2", "line 2: the key 'workers' is given twice"),
        ("limits:\n\tnesting: 2", "line 2: found character"),
        ("- a list", "should hold `key: value` lines"),
        ("format_version: 2", "format_version"),
    ],
)
def test_a_bad_config_exits_2_with_one_line(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    shard = write_shard(tmp_path / "shard", [example(x=1)])
    ran = shardwise("audit", shard, "--out", tmp_path / "out", "--config", tmp_path / "bad.yaml")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert message in ran.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_reads_as_people_save_and_type_it(tmp_path, encoding):
    text = "statistics:\r\nlimits: {record_size: 64 MiB}\r\n"
    text += "checks:\r\n  non-finite:\r\n    severity: off\r\n    ignore: [no, 007, é]\r\n"
    (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
    config = load_config(str(tmp_path / "config.yaml"))
    assert config.limits.record_size == 64 << 20
    assert (config.checks["non-finite"].severity, config.checks["non-finite"].ignore) == ("off", ("no", "007", "é"))


@pytest.mark.parametrize(
    ("typed", "size"),
    [("1,000MB", 10**9), (" 1.5 GiB", 3 << 29), ("200mb", 2 * 10**8), ("1_000", 1000), ("1,024", 1024), (77, 77)],
)
def test_sizes_are_read_whole(typed, size):
    config = Config(rewrite={"shard_size": typed}, limits={"record_size": typed})
    assert (config.rewrite.shard_size, config.limits.record_size) == (size, size)


@pytest.mark.parametrize("typed", ["1,5GB", "0,500GB", "200MB each", "1e9", "1GB 500MB", "2 x 100MB", "1.2.3MB"])
@pytest.mark.parametrize(("section", "key"), [("rewrite", "shard_size"), ("limits", "record_size")])
def test_a_size_that_is_unclear_is_refused(typed, section, key):
    with pytest.raises(ShardwiseError, match=key):
        Config(**{section: {key: typed}})
