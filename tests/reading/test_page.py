"""The examples of docs/reading.md. PyTorch and Grain are no test dependencies, so theirs run only where installed."""

import importlib.util
import re
import shlex

import pytest

from tests.support.manual import blocks
from tests.support.records import example, write_shards
from tests.support.running import shardwise

PAGE = "docs/reading.md"


@pytest.fixture(autouse=True)
def _toys(tmp_path, monkeypatch):
    records = [example(colour=["red", "blue"][row % 2], size=row, tags=["a"] * (1 + row % 3)) for row in range(40)]
    write_shards(tmp_path / "data", records[:15], records[15:30], records[30:])
    monkeypatch.chdir(tmp_path)


def test_the_queries_run():
    (commands,) = [code for _, code in blocks(PAGE, "sh") if "query" in code]
    counts, tagged, described = (
        shardwise(*shlex.split(line.split(" > many")[0])[1:]) for line in commands.splitlines()
    )
    assert re.search(r"all +blue +20", counts.out)
    assert len(tagged.out.splitlines()) == 1 + 13
    assert re.search(r"tags +VARCHAR\[\]", described.out)


@pytest.mark.parametrize(
    ("library", "printed"), [("pandas", "{'blue': 400, 'red': 380}"), ("torch", "780"), ("grain", "780")]
)
def test_a_library_gets_every_record_once(library, printed, capsys):
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    (code,) = [code for _, code in blocks(PAGE, "python", f"python {library}") if library in code]
    exec(code, {"__name__": "__main__"})
    assert capsys.readouterr().out.strip() == printed
