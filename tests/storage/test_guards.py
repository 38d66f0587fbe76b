"""A job replaces only files that Shardwise wrote, and never writes where its input would be read from."""

import json
import shutil

import pytest

from shardwise import ShardwiseError, find_shards
from shardwise.outputs.report.folder import AuditFolder
from tests.support.records import example, write_shard
from tests.support.rewrites import files
from tests.support.running import ROOT, shardwise

PYTESTS_REPORT = json.dumps({"created": 1.0, "exitcode": 0, "tests": []})
RELEASED = sorted(path.parent for path in (ROOT / "tests/release").rglob("shards.jsonl"))


@pytest.fixture
def data(tmp_path):
    return write_shard(tmp_path / "data/day=1/part-0", [example(x=1)]).parents[1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("report.json", PYTESTS_REPORT),
        ("report.json", ""),
        ("report.json", (RELEASED[0] / "report.json").read_text()),  # A copy, kept in a project.
        ("shards.jsonl", '{"path": "a.tar", "bytes": 1}\n'),
    ],
    ids=["pytest", "empty", "copied", "shards"],
)
def test_a_file_with_the_name_of_an_audits_does_not_make_the_folder_an_audits(tmp_path, data, name, content):
    (project := tmp_path / "project").joinpath("schema").mkdir(parents=True)
    for path, text in {name: content, "schema/schema.pbtxt": "curated", "feature_spec.py": "mine"}.items():
        (project / path).write_text(text)
    before, folder = files(project), AuditFolder(str(project))
    ran = shardwise("audit", data, "--out", project)
    assert (ran.status, "which no audit wrote" in ran.err, files(project)) == (2, True, before)
    with pytest.raises(ShardwiseError, match="which no audit wrote"):  # As WriteAudit does in a user's own pipeline.
        folder.replace_with(folder.drafts(), None, None)


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: "-".join(path.parts[-2:]))
def test_a_released_audit_may_be_replaced_until_another_tool_writes_its_report(tmp_path, released):
    out = shutil.copytree(released, tmp_path / "out")
    AuditFolder(str(out)).check([])
    (out / "report.json").write_text('{"records": 1')
    AuditFolder(str(out)).check([])
    (out / "report.json").write_text(PYTESTS_REPORT)
    with pytest.raises(ShardwiseError, match=r"has report\.json, which no audit wrote"):
        AuditFolder(str(out)).check([])


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("junit.xml", '<testsuites><testsuite name="pytest"/></testsuites>', ["audit", "--junit", "out/junit.xml"]),
        ("manifest.json", '{"name": "a web app"}', ["reshard", "--overwrite"]),
        ("history.json", '{"loss": [0.5]}', ["audit", "--history", "out"]),
    ],
)
def test_another_tools_file_stays(tmp_path, data, monkeypatch, name, content, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text(content)
    assert shardwise(*command, data, "--out", "out").status == 2
    assert files(tmp_path / "out") == {name: content.encode()}


@pytest.mark.parametrize(
    ("link", "target", "given", "out"),
    [
        ("link", "data", "data", "link/clean"),
        ("link", "data", "link", "data/clean"),
        ("link", "data/day=1", "data/*", "link/clean"),
        ("data/more", "disk", "data", "disk/clean"),
        ("data/day=1/more", "disk", "data/day=*", "disk/clean"),
    ],
)
def test_a_link_does_not_hide_that_an_output_is_inside_the_input(tmp_path, data, monkeypatch, link, target, given, out):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "disk").mkdir()
    (tmp_path / link).symlink_to(tmp_path / target)
    for command in (["reshard", "--out"], *(["audit", "--out", "audit", flag] for flag in ("--state", "--history"))):
        ran = shardwise(*command, out, given)
        assert (ran.status, "is inside the input" in ran.err, (tmp_path / out).exists()) == (2, True, False)


def test_a_link_that_the_input_does_not_follow_is_no_obstacle(tmp_path, data):
    for name in (".hidden", "other"):
        (data / name).symlink_to(tmp_path / name)
    assert not find_shards(f"{data}/day=*").would_list(f"{tmp_path}/other/part-0")
    assert not find_shards(data).would_list(f"{tmp_path}/.hidden/part-0")
    assert not find_shards(data).would_list(f"{tmp_path}/data-clean/part-0")
