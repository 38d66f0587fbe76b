"""Times Shardwise beside what a user would run instead, and prints Markdown tables."""

import argparse
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb

from benchmarks.measure import HERE, Measured, measure, print_header, print_row, shardwise
from shardwise.cores import available_cores

WORKLOADS = ("tabular", "tabular_gzip", "wide", "images", "many_shards", "embeddings")

Row = tuple[Measured, Measured | None]


@dataclass(frozen=True)
class Bench:
    folder: Path
    scale: float
    workloads: list[str]
    baseline_workers: list[int]

    def data(self, workload: str) -> Path:
        """The workload's folder, which is written the first time."""
        folder = self.folder / f"scale-{self.scale:g}"
        finished = folder / f"{workload}.done"
        if not finished.exists():
            measure([HERE / "make_workloads.py", folder, workload, "--scale", str(self.scale)])
            finished.touch()
        return folder / workload

    def csv(self, workload: str) -> Path:
        """The same rows as a CSV file for each shard."""
        folder = self.data(workload).with_name(f"{workload}_csv")
        if not (finished := folder.with_suffix(".done")).exists():
            shardwise("convert", self.data(workload), "--to", "parquet", "--out", table := self.out())
            folder.mkdir(exist_ok=True)
            for part in table.rglob("*.parquet"):
                duckdb.read_parquet(str(part)).write_csv(str(folder / f"{part.stem}.csv"))
            finished.touch()
        return folder

    def beside(self, data: Path, command: list[str | Path | int], baseline: list[str | Path]) -> Row:
        """Times a Shardwise command that writes `--out`, and the script that stands in for it at its best."""
        ours = self.median(data, *command)
        theirs = [measure([*baseline, data / "part-*", self.out(), n], reading=data) for n in self.baseline_workers]
        return ours, min(theirs, default=None)

    def median(self, data: Path, command: str | Path | int, *flags: str | Path | int) -> Measured:
        """Of three runs of a Shardwise command that writes `--out`."""
        return sorted(shardwise(command, data, "--out", self.out(), *flags, reading=data) for _ in range(3))[1]

    def out(self) -> Path:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        return self.folder / "out"


def audits(bench: Bench) -> None:
    print_header("Audit", "Stock TFDV")
    for workload in bench.workloads:
        print_row(workload, *bench.beside(bench.data(workload), ["audit"], [HERE / "stock_tfdv.py"]))


def quick_commands(bench: Bench) -> None:
    print_header("Command, on tabular", "One tf.data pass")
    data = bench.data("tabular")
    print_row("--help", shardwise("--help"))
    print_row("head", shardwise("head", data))
    print_row("spec", shardwise("spec", data, reading=data))
    ours = shardwise("audit", data, "--out", bench.out(), "--no-statistics", reading=data)
    theirs = measure([HERE / "stock_tf_data.py", data / "part-*"], reading=data) if bench.baseline_workers else None
    print_row("audit --no-statistics", ours, theirs)


def querying(bench: Bench) -> None:
    print_header("Query of tabular", "An audit of it")
    data, sql = bench.data("tabular"), "SELECT label, count(*) FROM records GROUP BY label"
    ours = sorted(shardwise("query", sql, data, reading=data) for _ in range(3))[1]
    print_row("grouped by one feature", ours, bench.median(data, "audit"))


def rewrites(bench: Bench) -> None:
    print_header("Rewrite of tabular, into 64 shards", "Plain Beam")
    data = bench.data("tabular")
    (config := bench.folder / "cast.yaml").write_text("normalize: {rules: {label: {cast: float}}}")
    for command, flags in [("reshard", []), ("normalize", ["--config", str(config)])]:
        print_row(command, *bench.beside(data, [command, "--shards", 64, *flags], [HERE / "stock_beam.py", command]))


def conversion(bench: Bench) -> None:
    print_header("Conversion of tabular", "Plain Beam")
    ours, theirs = ["convert", "--to", "parquet"], [HERE / "stock_beam.py", "parquet"]
    print_row("to Parquet", *bench.beside(bench.data("tabular"), ours, theirs))
    print_row("from CSV", *bench.beside(bench.csv("tabular"), ["convert", "--to", "tfrecord"], [HERE / "stock_csv.py"]))


def decoding(bench: Bench) -> None:
    print_header("Audit of images", "A tf.data pass that decodes them")
    data = bench.data("images")
    theirs = measure([HERE / "stock_decode.py", data / "part-*"], reading=data)
    print_row("--decode", bench.median(data, "audit", "--decode"), theirs)


def columnar(bench: Bench) -> None:
    print_header("Audit of tabular", "DuckDB's SUMMARIZE of it as Parquet")
    data = bench.data("tabular")
    ours = bench.median(data, "audit")
    shardwise("convert", data, "--to", "parquet", "--out", table := bench.out())
    print_row("audit", ours, measure([HERE / "stock_duckdb.py", table / "**/*.parquet"]))


def large_shard(bench: Bench) -> None:
    print_header("Audit of tabular as one shard", "One worker")
    (joined := bench.folder / "joined").mkdir(exist_ok=True)
    with (joined / "part-0").open("wb") as whole:
        for shard in sorted(bench.data("tabular").iterdir()):
            whole.write(shard.read_bytes())
    ours, serial = (
        shardwise("audit", joined, "--out", bench.out(), "--workers", workers, reading=joined)
        for workers in (available_cores(), 1)
    )
    print_row(f"{available_cores()} workers", ours, serial)
    shutil.rmtree(joined)


def large_shuffle(bench: Bench) -> None:
    """Eleven copies of tabular are 7.5 GB. Hard links make them, since only memory and time are looked at."""
    print_header("Shuffle", "Baseline")
    copies = bench.folder / "copies"
    shutil.rmtree(copies, ignore_errors=True)
    for copy in range(11):
        shutil.copytree(bench.data("tabular"), copies / str(copy), copy_function=os.link)
    print_row("11 x tabular", shardwise("reshard", copies, "--out", bench.out(), "--shards", 64, "--shuffle"))
    shutil.rmtree(copies)
    bench.out()


def incremental(bench: Bench) -> None:
    """Each day is a copy of three quarters of tabular, so that a full audit takes about a minute on two cores.

    Hard links would not do, since making one marks its file as changed.
    """
    print_header("Adding a day to 30", "Full audit")
    table, state, shards = bench.folder / "days", bench.folder / "state", sorted(bench.data("tabular").iterdir())

    def add_day(day: int) -> None:
        (folder := table / f"day={day:02d}").mkdir(parents=True)
        chosen = [shard for index, shard in enumerate(shards) if index % 4 != day % 4]
        for index, shard in enumerate(chosen):
            shutil.copyfile(shard, folder / f"part-{index:05d}-of-{len(chosen):05d}.tfrecord")

    for folder in (table, state):
        shutil.rmtree(folder, ignore_errors=True)
    for day in range(30):
        add_day(day)
    shardwise("audit", table, "--out", bench.out(), "--state", state)
    add_day(30)
    ours = shardwise("audit", table, "--out", bench.out(), "--state", state)
    full = shardwise("audit", table, "--out", bench.out())
    data, kept = (sum(path.stat().st_size for path in each.rglob("*") if path.is_file()) for each in (table, state))
    print_row(f"{data / 1e9:.1f} GB, with state of {kept / data:.2%}", ours, full)
    for folder in (table, state):
        shutil.rmtree(folder)


SUITES: dict[str, Callable[[Bench], None]] = {
    "audit": audits,
    "quick": quick_commands,
    "query": querying,
    "rewrite": rewrites,
    "convert": conversion,
    "decode": decoding,
    "columnar": columnar,
    "large-shard": large_shard,
    "shuffle": large_shuffle,
    "incremental": incremental,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=list(SUITES), help="default: all")
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="for the audit suite; default: all")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--folder", type=Path, default=Path("build/bench"), help="where the data is kept")
    parser.add_argument(
        "--baseline-workers",
        type=int,
        nargs="*",
        default=sorted({1, available_cores()}),
        help="the worker counts to try each baseline with; give none to time Shardwise alone",
    )
    args = parser.parse_args()
    bench = Bench(args.folder, args.scale, args.workload or list(WORKLOADS), args.baseline_workers)
    for suite in args.suite or SUITES:
        SUITES[suite](bench)


if __name__ == "__main__":
    main()
