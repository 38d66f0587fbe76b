"""A program that was written against a release keeps working."""

import json
from pathlib import Path

import pytest

from shardwise import find_shards
from shardwise.config import Limits
from shardwise.records.batch import read_batches
from tests.release.data import write_rides
from tests.release.surface import surface
from tests.support.running import ROOT

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())
CURRENT = surface()
# The defaults that have changed on purpose since the release. The changelog must give the upgrade step of each.
CHANGED = {"find_splits": "--no-find-splits", "split": 'roles: {"*": category}'}


@pytest.mark.parametrize("part", ["names", "keys", "flags"])
def test_nothing_public_has_gone(part):
    assert sorted(set(RELEASED[part]) - set(CURRENT[part])) == []


@pytest.mark.parametrize("part", ["defaults", "severities"])
def test_no_default_has_changed(part):
    kept = {key: value for key, value in RELEASED[part].items() if key not in CHANGED}
    assert {key: CURRENT[part].get(key, "gone") for key in kept} == kept


def test_a_default_that_has_changed_has_its_upgrade_step():
    newest = (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1]
    assert [step for step in CHANGED.values() if step not in newest] == []


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_a_call_that_worked_still_does(name):
    def positional(parameters):
        return [each for each in parameters if "by keyword" not in each]

    def parameters(surface):
        return [each.partition("=")[0] + "=" if each.split("=")[0] in CHANGED else each for each in surface[name]]

    released, current = parameters(RELEASED["signatures"]), parameters(CURRENT["signatures"])
    assert positional(current)[: len(positional(released))] == positional(released)
    assert set(released) <= set(current)
    assert all("=" in added for added in set(current) - set(released))


def test_listings_and_batches_keep_their_documented_attributes(tmp_path):
    shard = find_shards(write_rides(tmp_path)).shards[0]
    path = tmp_path / "Split-eval/part-0"
    assert (shard.path, shard.split, shard.size) == (str(path), "eval", path.stat().st_size)
    (batch,) = read_batches(shard, Limits())
    assert (batch.shard, len(batch), batch.to_arrow().num_rows) == (shard, 60, 60)
