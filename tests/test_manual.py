"""The examples in the README and docs/, run as they are typed."""

import re
import shlex
import shutil

import pytest

from shardwise import load_config
from shardwise.pipelines import cli
from tests.support.manual import anchors, blocks, run_block, run_page
from tests.support.running import ROOT

PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PRINTED = {
    "auditing.md": ["wrote 40 to 1 shard", *(shown for _, shown in blocks("docs/auditing.md", "text"))],
    "comparing.md": ["Found nothing wrong. The full report is in audits/v2"],
    "converting.md": ["Both hold the same 40 records."],
    "inputs.md": ["Found nothing wrong. The full report is in report"],
    "leaks.md": ["train also holds 3 of 30 records of val", "Found nothing wrong. The full report is in checked"],
    "nightly.md": ["passed, so there is nothing to accept", "Read 0 shards, and reused the state of 1."],
    "python.md": ["passed", "40 records: []"],
    "reading.md": ['"record": 17', "{'blue': 400, 'red': 380}"],
    "rewriting.md": ["Read 40 records, rejected 0, and wrote 40 to 4 shards"],
    "runners.md": ["Found nothing wrong"],
    "tensorflow.md": ["'size': TensorShape([40])", "40 {'colour': <tf.Tensor", "The full report is in checked"],
}


def words(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toys")
    (folder / "examples").symlink_to(ROOT / "examples")
    run_block("sh", re.search(r"`(python examples/.*?)`", (ROOT / "README.md").read_text())[1], folder)
    return folder


@pytest.fixture
def clone(toys, tmp_path):
    """A folder with what the README tells a reader to have."""
    return shutil.copytree(toys, tmp_path / "clone", symlinks=True)


@pytest.mark.slow
@pytest.mark.parametrize("page", PRINTED)
def test_examples_run(clone, page):
    printed = words(run_page(f"docs/{page}", clone))
    assert [shown for shown in PRINTED[page] if words(shown) not in printed] == []


@pytest.mark.slow
def test_the_jobs_in_the_readme_run(clone):
    rows = "".join(re.findall(r"^\|.*", (ROOT / "README.md").read_text(), re.MULTILINE))
    printed = run_block("sh", "\n".join(re.findall(r"`(shardwise .*?)`", rows)), clone)
    assert printed.count("Read 40 records") == 3


@pytest.mark.slow
def test_the_readme_shows_what_the_demo_prints(clone):
    recipe = re.search(r"^demo:.*\n((?:\t.*\n)+)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
    printed = run_block("sh", recipe.replace("$(BIN)/", ""), clone)
    ((_, shown),) = blocks("README.md", "text")
    assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL), printed


def test_every_page_with_examples_is_run():
    assert [page for page in PAGES if page.startswith("docs/") and blocks(page, "sh", "python")] == [
        f"docs/{page}" for page in PRINTED
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh elsewhere")])
def test_commands_that_need_another_system_have_valid_flags(page):
    script = "".join(code for _, code in blocks(page, "sh elsewhere")).replace("\\\n", "")
    commands = re.findall(r"^(?:\w+=\S+ )?shardwise (\w+) (.*)", script, re.MULTILINE)
    assert commands
    for name, arguments in commands:
        assert cli.shardwise.commands[name].make_context(name, shlex.split(arguments)).params["inputs"]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")])
def test_configs_load(tmp_path, page):
    for _, text in blocks(page, "yaml"):
        (tmp_path / "config.yaml").write_text(text)
        assert load_config(str(tmp_path / "config.yaml")).model_fields_set


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / path if path else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
