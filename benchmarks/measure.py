"""Times a whole process, start-up included."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent


class Measured(NamedTuple):
    seconds: float
    peak_gb: float  # The resident memory of the largest process.


def measure(
    command: Sequence[str | Path | int], reading: Path | None = None, python: str | Path = sys.executable
) -> Measured:
    """Run Python with these arguments. Exit status 1, which is Shardwise's for findings, is a failure here too.

    The folder `reading` is first read into the page cache, so that neither side of a comparison pays for the disk.
    """
    for path in reading.iterdir() if reading else ():
        with path.open("rb") as shard, open(os.devnull, "wb") as nowhere:
            shutil.copyfileobj(shard, nowhere)
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen([python, *map(str, command)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read()[-3000:]}")
    return Measured(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def shardwise(*arguments: str | Path | int, reading: Path | None = None) -> Measured:
    return measure(["-m", "shardwise", *arguments], reading)


def print_header(title: str, baseline: str) -> None:
    print(f"\n| {title} | Shardwise | Peak memory | {baseline} | Peak memory | Ratio |\n|---|---|---|---|---|---|")


def print_row(name: str, ours: Measured, theirs: Measured | None = None) -> None:
    cells = [name, f"{ours.seconds:.1f} s", f"{ours.peak_gb:.2f} GB", "", "", ""]
    if theirs:
        cells[3:] = [f"{theirs.seconds:.1f} s", f"{theirs.peak_gb:.2f} GB", f"{theirs.seconds / ours.seconds:.1f}"]
    print(f"| {' | '.join(cells)} |", flush=True)
