"""Runs the product in the ways that tests need."""

import contextlib
import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pytest

from shardwise import Config, find_shards
from shardwise.checks.inspection import Inspection, context_for, merge_evidence
from shardwise.pipelines import cli
from shardwise.profiles.candidates import propose_pairs
from shardwise.profiles.dataset import DatasetProfile
from shardwise.profiles.shard import profile_shard
from shardwise.records.batch import read_batches

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared" / "corpus"
CORPUS_SETS = sorted(path.parent.name for path in CORPUS.glob("*/truth.json"))
needs_corpus = pytest.mark.skipif(not CORPUS_SETS, reason="the corpus of real files is not beside the checkout")


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def shardwise(*arguments):
    """The command line, in this process, which saves importing TensorFlow again."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = cli.run(list(map(str, arguments)))
    return Ran(status, out.getvalue(), err.getvalue())


def shardwise_process(*arguments, **options):
    """The command line, as a user's shell would run it."""
    command = [sys.executable, "-m", "shardwise", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    return Ran(done.returncode, done.stdout, done.stderr)


def read_report(out):
    return json.loads((out / "report.json").read_text())


def read_shard_lines(out):
    return [json.loads(line) for line in (out / "shards.jsonl").read_text().splitlines()]


def profiles(inputs, config=None):
    """The profile of each shard, without Beam."""
    config = config or Config()
    shards = find_shards(inputs, find_splits=config.find_splits).shards
    pairs = propose_pairs(shards, config)
    return [profile_shard(read_batches(shard, config.limits), pairs) for shard in shards]


def findings(inputs, code=None, **settings):
    """What the checks that need no statistics find, without Beam. With `code`, only that code's findings."""
    config = Config(**settings)
    listing, shards = find_shards(inputs, find_splits=config.find_splits), profiles(inputs, config)
    dataset = DatasetProfile.merge([DatasetProfile.of(shard, config.limits.feature_names) for shard in shards])
    inspection = Inspection(replace(context_for(listing, config), dataset=dataset))
    found = inspection.conclude(merge_evidence(map(inspection.observe, shards)))
    return [finding for finding in found if code in (None, finding.code)]


def names(paths):
    return [Path(path).name for path in paths]
