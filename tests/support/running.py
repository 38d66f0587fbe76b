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

from shardwise import Config
from shardwise.checks.filtering import named_by
from shardwise.checks.inspection import context_for
from shardwise.checks.planning import plan_profiles
from shardwise.duplicates.serial import find_all
from shardwise.outputs.report.result import check_shards
from shardwise.pipelines import cli
from shardwise.records.source import read_chunks
from shardwise.state.profiling import merge_profiles, profile_shards
from shardwise.summary.tables import find_records

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared" / "corpus"
CORPUS_SETS = sorted(path.parent.name for path in CORPUS.glob("*/truth.json"))
needs_corpus = pytest.mark.skipif(not CORPUS_SETS, reason="the corpus of real files is not beside the checkout")


def corpus_truth(name):
    """The corpus's own reader knows only Examples, and so calls ranking lists other messages."""
    truth = json.loads((CORPUS / name / "truth.json").read_text())
    return truth | {"record_type": "example_list"} if name == "ranking-elwc" else truth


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
    listing = find_records(inputs, config, "read")
    return list(profile_shards(listing, plan_profiles(listing, config), workers=1))


def result_of(inputs, **settings):
    """The result of an audit without statistics, without Beam."""
    config = Config(**settings)
    listing = find_records(inputs, config, "read")
    context = context_for(listing, config, plan_profiles(listing, config))
    shards = list(profile_shards(listing, context.plan, workers=1))
    if config.duplicates.enabled:
        context = replace(context, all_matches=find_all(listing, context.plan.identity, config))
    return check_shards(shards, context, merge_profiles(shards, config.limits.feature_names)[0], {})


def report_of(inputs, **settings):
    return result_of(inputs, **settings).report


def selected(inputs, *names, **settings):
    """The shard and number of every record that `--reject` would take for these names, without Beam."""
    config = Config(**settings)
    listing = find_records(inputs, config, "read")
    chunks = (chunk for shard in listing.shards for chunk in read_chunks(shard, config.limits))
    return {
        (Path(chunk.shard.path).name, record)
        for chunk in named_by(chunks, names, listing, config, None)
        for record in chunk.frames["index"].tolist()
    }


def findings(inputs, code=None, **settings):
    """With `code`, only that code's findings."""
    return [finding for finding in report_of(inputs, **settings).findings if code in (None, finding.code)]


def names(paths):
    return [Path(path).name for path in paths]
