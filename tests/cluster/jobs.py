"""The two jobs, each with the files that an earlier job left and those that the local runner makes of them."""

import json
from dataclasses import dataclass

import boto3

from shardwise.drift.history.night import Night
from tests.runners.jobs import JOBS, outcome, write_troubled_data
from tests.runners.stores import files_in, put
from tests.support.near_copies import write_leaky
from tests.support.running import Ran

BUCKET = "s3://cluster"


@dataclass
class Job:
    arguments: list[str]
    folder: str  # It holds all that the job writes.
    midway: str  # A worker's request once records have been read, and before any output is replaced.
    committing: str  # One that is made while the output is being replaced.
    old: dict[str, bytes] | None = None
    local: Ran | None = None
    new: dict | None = None

    def run_locally(self, cluster):
        self.old = files_in(self.folder)
        self.local = cluster.locally(*self.arguments, "--workers", 2)
        assert (self.local.status in (0, 1), self.local.err) == (True, "")
        self.new = self.outcome()
        return self

    def restore(self):
        bucket, _, prefix = self.folder.removeprefix("s3://").partition("/")
        for found in boto3.resource("s3").Bucket(bucket).objects.filter(Prefix=f"{prefix}/"):
            found.delete()
        put(self.folder, self.old)

    def outcome(self):
        """Every file, less what sketches only estimate."""
        files = outcome(self.folder, f"{self.folder}-data")
        return {name: _exact(name, content) for name, content in files.items()}

    def assert_done_as_locally(self, ran):
        assert (ran.status, ran.err) == (self.local.status, "")
        found = self.outcome()
        assert sorted(found) == sorted(self.new)
        for name in found:
            assert found[name] == self.new[name], name

    def assert_old_files_are_whole(self):
        """A failed job may leave hidden scratch files, and may bring the cache of `--state` up to date."""
        found = files_in(self.folder)
        added = {name for name in found.keys() - self.old.keys() if not name.startswith(("out/.shardwise/", "state/"))}
        assert not added, added
        needed = [name for name in self.old if not name.startswith("state/")]
        changed = [name for name in needed if found.get(name) != self.old[name]]
        assert not changed, changed


def _exact(name, content):
    if name.endswith(".night"):
        night = Night.unpack(content)
        return night.date, night.identity, night.failed, night.paths
    return None if name.endswith(".state") else content


def prepare_audit(cluster, scratch):
    """The second night of a table that has grown, whose new shards have near copies of the first night's records."""
    folder, shards = f"{BUCKET}/audit", files_in(write_leaky(scratch))
    arguments = ["audit", f"{folder}-data", "--near-duplicates"]
    arguments += [part for name in ("out", "history", "state") for part in (f"--{name}", f"{folder}/{name}")]
    put(f"{folder}-data", {name: shards[name] for name in ("train/part-0", "val/part-0")})
    first = cluster.locally(*arguments, "--as-of", "2026-03-01")
    assert (first.status in (0, 1), first.err) == (True, "")
    put(f"{folder}-data", {"train/part-1": shards["train/part-1"]})
    job = Job(
        [*arguments, "--as-of", "2026-03-02"],
        folder,
        midway=r"GET /cluster/audit-data/train/part-1",
        committing=r"PUT /cluster/audit/out/fix\.yaml",
    ).run_locally(cluster)
    found = {each["code"]: each["count"] for each in json.loads(job.new["out/report.json"])["findings"]}
    assert (found["split-leakage"], found["duplicate-records"]) == (5, 4)
    return job


def prepare_shuffle(cluster, scratch):
    """It replaces an output whose shards have the same names, and another order."""
    folder = f"{BUCKET}/shuffle"
    put(f"{folder}-data", files_in(write_troubled_data(scratch)))
    arguments = [*JOBS["reshard"], f"{folder}-data", "--out", f"{folder}/out", "--overwrite"]
    earlier = ["8" if argument == "7" else argument for argument in arguments]
    assert cluster.locally(*earlier).err == ""
    return Job(
        arguments,
        folder,
        midway=r"GET /cluster/shuffle/out/\.shardwise/\w+/(\w+/)?[0-9a-f]{32}$",
        committing=r"PUT /cluster/shuffle/out/Split-train/part-00002",
    ).run_locally(cluster)
