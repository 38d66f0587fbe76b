"""Measure --history on seeded tables: its false alarms, the faults that it finds, and its size.

usage: python -m benchmarks.history [--seeds N] [--first-seed N] [TABLE ...]

Each night goes through the audit's own profiles, statistics, checks and history, but without Beam.
"""

import argparse
import datetime
import itertools
import shutil
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from benchmarks.nightly_tables import TABLES, Columns, Night, Table, labels, to_arrow
from shardwise import Config, Report
from shardwise.checks.inspection import context_for
from shardwise.outputs.report.result import AuditResult, check_shards
from shardwise.outputs.statistics.assembly import to_statistics
from shardwise.records.batch import read_batches
from shardwise.state.dataset import DatasetProfile
from shardwise.state.plan import ProfilePlan
from shardwise.state.row_sample import RowSample
from shardwise.state.sampling import Sample
from shardwise.state.shard import profile_shard
from shardwise.state.statistics.collector import collect
from shardwise.summary.roles import sampled_roles
from shardwise.summary.tables import find_records

NIGHTS = 60
FAULTY_NIGHTS = (14, 19, 31, 52)
WEEK = 7


def audited(columns: Columns, folder: Path, date: datetime.date, **settings: Any) -> AuditResult:
    """Against the history in `folder`, which is left as it is."""
    pq.write_table(
        to_arrow(columns), folder / "night.parquet", compression="none", use_dictionary=False, write_statistics=False
    )
    config = Config(**{"history": folder / "history", "as_of": date, "fail_on": "warning"} | settings)
    listing = find_records(str(folder / "night.parquet"), config, "written")
    roles = sampled_roles(Sample(listing.shards, config.limits), config)
    context = context_for(listing, config, ProfilePlan(samples_hashes=True, roles=roles))
    batches = list(read_batches(listing.shards[0], config.limits))
    shard = profile_shard(batches, context.plan)
    dataset = DatasetProfile.of(shard, config.limits.feature_names)
    statistics = to_statistics(dataset, "all", collect(batches, config.statistics), config.statistics)
    context = replace(context, samples={"all": RowSample.merge(map(RowSample.of, batches))})
    return check_shards([shard], context, dataset, {"all": statistics})


def recorded(columns: Columns, folder: Path, date: datetime.date, **settings: Any) -> Report:
    result = audited(columns, folder, date, **settings)
    assert result.context.tonight
    result.context.tonight.history.record(result.context.tonight.night)
    return result.report


def alarms(report: Report) -> list[tuple[str, ...]]:
    return [(found.code, *found.features) for found in report.findings if found.is_at_least("warning")]


def nights_to_find_slide(table: Table, first: Night, folder: Path, step: float) -> int | None:
    """None unless it is found within a week, and blamed on its feature alone."""
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(folder / "history", Path(name) / "history")
        for count in range(1, WEEK + 1):
            night = first._replace(number=first.number + count - 1)
            columns = table.columns(night)
            columns[table.sliding] = columns[table.sliding] * step**count
            if found := alarms(recorded(columns, Path(name), night.date)):
                return count if found == [("drift", table.sliding)] else None
    return None


def measure(table: Table, seeds: range) -> None:
    warned, found, slides = 0, Counter[str](), []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for night in (Night(seed, number) for number in range(NIGHTS)):
                columns = table.columns(night)
                if night.number in FAULTY_NIGHTS:
                    for fault, (feature, values) in table.faults.items():
                        report = audited(
                            columns | {feature: values(columns[feature], night)}, folder, night.date
                        ).report
                        found[fault] += alarms(report) == [("drift", feature)]
                    again = audited(table.columns(night._replace(number=night.number - 1)), folder, night.date).report
                    found["yesterday delivered again"] += alarms(again) == [("repeated-delivery",)]
                    slides.append(nights_to_find_slide(table, night, folder, 1.03 if len(slides) % 2 else 0.97))
                report = recorded(columns, folder, night.date)
                warned += report.fails("warning")
                for finding in filter(lambda each: each.is_at_least("warning"), report.findings):
                    print(f"  seed {seed}, night {night.number}: {finding.code}: {finding.message}")
    print(f"  {warned} of {NIGHTS * len(seeds)} sound nights had a warning")
    for fault, count in found.items():
        print(f"  {fault}: found at once and alone in {count} of {len(slides)}")
    print(f"  a slide of 3% a night, nights until found: {sorted(Counter(slides).items(), key=str)}")


def bytes_a_year() -> int:
    """Of 100 features: 50 floats, 20 integers, 25 strings with long tails, and 5 embeddings of 128."""
    rng, count = np.random.default_rng(0), 20_000
    columns = itertools.chain(
        (rng.lognormal(0, 1, count) for _ in range(50)),
        (rng.geometric(0.02, count) for _ in range(20)),
        (labels("", rng.integers(2**40, size=5000)[rng.zipf(1.2, count) % 5000]) for _ in range(25)),
        (rng.normal(0, 1, (count, 128)) for _ in range(5)),
    )
    with tempfile.TemporaryDirectory() as name:
        recorded({f"feature_{place}": each for place, each in enumerate(columns)}, Path(name), datetime.date.today())
        return 365 * sum(path.stat().st_size for path in Path(name).glob("history/nights/*"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.tables:
        print(name)
        measure(TABLES[name], range(arguments.first_seed, arguments.first_seed + arguments.seeds))
    print(f"A year of 100 features takes {bytes_a_year() / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
