"""Audits hostile inputs with the real command line, and holds each to a minute and 2 GB of resident memory.

    python benchmarks/hostile.py [CASE...] [-- AUDIT_FLAG...]

It needs GNU time at /usr/bin/time. It prints a Markdown table, and exits 1 if a case misses its finding or a bound.
"""

import gzip
import json
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import google_crc32c

MAX_SECONDS = 60
MAX_BYTES = 2 * 10**9
MILLION = 10**6


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def checked(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def header(length: int) -> bytes:
    return checked(struct.pack("<Q", length))


def record(strings: Mapping[bytes, bytes]) -> bytes:
    """A framed Example with one string a feature."""
    entries = (field(1, field(1, name) + field(2, field(1, field(1, value)))) for name, value in strings.items())
    payload = field(1, b"".join(entries))
    return header(len(payload)) + checked(payload)


SOUND = record({b"label": b"cat"})


def write(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def forged_length(folder: Path) -> None:
    write(folder / "part-0", [SOUND, header(2**60), SOUND])


def zeros_in_gzip(folder: Path, forged_headers: int = 0) -> None:
    """10 GB. Repeating one member spares the script a minute of compressing, and the reader nothing."""
    member = gzip.compress(bytes(100 * MILLION))
    forged = gzip.compress(header(2**30))
    write(
        folder / "part-0",
        (forged * (number % 5 == 0 and number < 5 * forged_headers) + member for number in range(100)),
    )


def million_names(folder: Path, shards: int) -> None:
    for shard in range(shards):
        starts = range(shard * 10, MILLION, shards * 10)
        records = (record({b"id_%07d" % (start + i): b"x" for i in range(10)}) for start in starts)
        write(folder / f"part-{shard}", records)


def names_with_ids(folder: Path) -> None:
    """90,000 names, which is under the limit."""
    for shard in range(4):
        starts = range(shard * 10, 90_000, 40)
        write(
            folder / f"part-{shard}",
            (record({b"clicks_of_user_%07d" % (start + i): b"x" for i in range(10)}) for start in starts),
        )


def million_bad_records(folder: Path) -> None:
    write(folder / "part-0", [SOUND, (SOUND[:-1] + bytes([SOUND[-1] ^ 1])) * MILLION, SOUND])


def long_strings(folder: Path) -> None:
    """200 distinct texts of 5 MB."""
    text = random.Random(0).randbytes(2_500_000).hex().encode()
    write(folder / "part-0", (record({b"text": b"%d %s" % (number, text)}) for number in range(200)))


def unique_strings(folder: Path) -> None:
    """1,000 records of 5,000 features, with no value twice."""
    names = [b"f%04d" % number for number in range(5000)]
    write(folder / "part-0", (record({name: b"%s-%011d" % (name, row) for name in names}) for row in range(1000)))


class Case(NamedTuple):
    make: Callable[[Path], None]
    finding: str | None


CASES = {
    "forged-length": Case(forged_length, "limit-exceeded"),
    "zeros-in-gzip": Case(zeros_in_gzip, "not-tfrecord"),
    "forged-lengths-in-gzip": Case(partial(zeros_in_gzip, forged_headers=10), "corrupt-record"),
    "million-names": Case(partial(million_names, shards=1), "limit-exceeded"),
    "million-names-20-shards": Case(partial(million_names, shards=20), "limit-exceeded"),
    "names-with-ids": Case(names_with_ids, "ids-in-names"),
    "million-bad-records": Case(million_bad_records, "corrupt-record"),
    "long-strings": Case(long_strings, None),
    "unique-strings": Case(unique_strings, None),
}


def measure(name: str, flags: Sequence[str]) -> bool:
    """Prints the case's row, and says whether it passed."""
    with tempfile.TemporaryDirectory() as scratch:
        data, out, usage = (Path(scratch, part) for part in ("data", "out", "usage"))
        data.mkdir()
        CASES[name].make(data)
        timed = ["/usr/bin/time", "--quiet", "--format=%e %U %S %M", f"--output={usage}"]
        audit = [sys.executable, "-m", "shardwise", "audit", str(data), "--out", str(out), *flags]
        status = subprocess.run([*timed, *audit], stdout=subprocess.DEVNULL).returncode
        seconds, user, system, kibibytes = map(float, usage.read_text().split())
        finished = status in (0, 1)
        findings = json.loads((out / "report.json").read_bytes())["findings"] if finished else []
    codes = sorted({finding["code"] for finding in findings})
    peak = kibibytes * 1024
    passed = finished and CASES[name].finding in (None, *codes) and seconds <= MAX_SECONDS and peak <= MAX_BYTES
    cells = [name, ", ".join(codes) or "none", f"{seconds:.1f}", f"{user + system:.1f}", f"{peak / MILLION:,.0f}"]
    print(f"| {' | '.join(cells)} | {'pass' if passed else 'FAIL'} |", flush=True)
    return passed


def main(arguments: Sequence[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    names, flags = arguments[:split] or list(CASES), arguments[split + 1 :]
    if unknown := set(names) - set(CASES):
        sys.exit(f"There is no case {min(unknown)}. The cases are: {', '.join(CASES)}.")
    print("| Case | Findings | Seconds | CPU seconds | Peak MB | Result |\n|---|---|--:|--:|--:|---|", flush=True)
    results = [measure(name, flags) for name in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
