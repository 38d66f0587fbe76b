"""Estimates how an audit would scale, from the share of its work that cannot run in parallel.

    python -m benchmarks.serial_share DATA

py-spy samples the audit with one worker, once for all its running time and once for the time that it holds the GIL.
What holds the GIL cannot overlap, however many threads there are. Install py-spy first.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

RATE = 100
CORES = 16


def sampled_seconds(data: str, *flags: str) -> tuple[float, float]:
    """The time outside the pipeline's worker (start-up, listing and the runner itself), and the whole time."""
    with tempfile.TemporaryDirectory() as folder:
        stacks = Path(folder, "stacks")
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--nonblocking", "--format=raw", f"--rate={RATE}"]
        audit = [sys.executable, "-m", "shardwise", "audit", data, "--out", f"{folder}/out", "--workers=1"]
        subprocess.run([*spy, *flags, "--output", stacks, "--", *audit], capture_output=True)
        counted = [line.rsplit(" ", 1) for line in stacks.read_text().splitlines()]
    outside = sum(int(count) for stack, count in counted if "process_bundle" not in stack)
    return outside / RATE, sum(int(count) for _, count in counted) / RATE


def main(data: str) -> None:
    outside, total = sampled_seconds(data)
    held_outside, held = sampled_seconds(data, "--gil")
    serial = outside + held - held_outside
    projected = serial + (total - serial) / CORES
    print(f"One worker: {total:.1f} s. Outside it: {outside:.1f} s. Holding the GIL: {held - held_outside:.1f} s.")
    print(f"Serial share: {serial / total:.0%}. Projected gain on {CORES} cores: {total / projected:.1f} times.")


if __name__ == "__main__":
    main(*sys.argv[1:])
