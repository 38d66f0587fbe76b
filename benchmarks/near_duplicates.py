"""Measures --near-duplicates: beside CleanVision on a folder of photos, on a file of prose, and at scale.

CleanVision is installed in an environment of its own, under --folder. Every other photo or paragraph gets copies, and
the rest show false matches. A photo or paragraph that was a near copy already counts as one, and is listed.
"""

import argparse
import io
import json
import multiprocessing
import random
import re
import resource
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from benchmarks.measure import HERE, Measured, measure, shardwise
from shardwise import Config
from shardwise.checks.planning import plan_profiles
from shardwise.duplicates.serial import find_all
from shardwise.inputs import find_shards
from shardwise.records.batch import read_batches

CLEANVISION = "cleanvision==0.3.7"
SHARDS = 8


def trimmed(image: Image.Image, rng: random.Random) -> Image.Image:
    left, top, right, bottom = (round(rng.uniform(0, 0.06) * side) for side in image.size * 2)
    return image.crop((left, top, image.width - right, image.height - bottom))


PHOTO_EDITS: dict[str, Callable[[Image.Image, random.Random], Image.Image]] = {
    "re-encoded": lambda image, _: image,
    "resized": lambda image, rng: ImageOps.scale(image, rng.uniform(0.4, 0.8)),
    "brightened": lambda image, rng: ImageEnhance.Brightness(image).enhance(rng.uniform(1.1, 1.4)),
    "greyed": lambda image, _: image.convert("L"),
    "mirrored": lambda image, _: ImageOps.mirror(image),
    "trimmed": trimmed,
}


def reworded(text: str, edits: int, vocabulary: Sequence[str], rng: random.Random) -> str:
    words = text.split()
    for _ in range(edits):
        at, (dropped, added) = rng.randrange(len(words)), rng.choice([(1, 1), (1, 1), (1, 0), (0, 1)])
        words[at : at + dropped] = rng.choices(vocabulary, k=added)
    return " ".join(words)


def write(folder: Path, name: str, values: Iterable[bytes], count: int) -> Path:
    """In a process of its own, since those that are timed would inherit the peak memory of one with TensorFlow."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    process = multiprocessing.get_context("fork").Process(target=_write, args=(folder, name, values, count))
    process.start()
    process.join()
    return folder if not process.exitcode else sys.exit(process.exitcode)


def _write(folder: Path, name: str, values: Iterable[bytes], count: int) -> None:
    import tensorflow as tf

    writers = [tf.io.TFRecordWriter(str(folder / f"part-{number}")) for number in range(SHARDS)]
    for number, value in enumerate(values):
        record = tf.train.Example()
        record.features.feature[name].bytes_list.value.append(value)
        record.features.feature["id"].int64_list.value.append(number)
        writers[number * SHARDS // count].write(record.SerializeToString())
    for writer in writers:
        writer.close()


def clusters(data: Path) -> list[Hashable]:
    """For each record, a value that it shares with its matches."""
    config, listing = Config(duplicates={"near": True}), find_shards(data)
    identity = plan_profiles(listing, config).identity
    assert identity
    batches = (batch for shard in listing.shards for batch in read_batches(shard, config.limits))
    hashes = np.concatenate([identity.hashes(batch).inputs for batch in batches])
    return list(find_all(listing, identity, config).aliases.resolve(hashes)[0].tolist())


def score(found: Sequence[Hashable], names: Sequence[str], copies: Sequence[tuple[int, str]]) -> dict[str, str]:
    """`found` has the originals, which `names` names, and then the `copies`: each an original's number and an edit."""
    hits = [(edit, found[len(names) + at] == found[original]) for at, (original, edit) in enumerate(copies)]
    shares = {edit: np.mean([hit for each, hit in hits if each == edit]) for edit in dict(hits)}
    counts = Counter(found[: len(names)])
    accused = sorted((str(each), name) for each, name in zip(found, names, strict=False) if counts[each] > 1)
    for cluster, name in accused:
        print(f"matches another original: {cluster[-4:]} {name}", file=sys.stderr)
    row = {edit: f"{share:.1%}" for edit, share in (shares | {"all": np.mean([hit for _, hit in hits])}).items()}
    return row | {"originals that match another": f"{len(accused)} of {len(names):,}"}


def timed(run: Callable[[], Measured]) -> dict[str, str]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    measured = run()
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return {"time": f"{measured.seconds:.1f} s", "CPU time": f"{cpu:.1f} s", "memory": f"{measured.peak_gb:.2f} GB"}


def audit(data: Path, *flags: str) -> dict[str, str]:
    out = data.with_name("audit")
    return timed(lambda: shardwise("audit", data, "--out", out, "--fail-on", "never", *flags, reading=data))


def print_table(title: str, rows: dict[str, dict[str, str]]) -> None:
    columns = list(next(iter(rows.values())))
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(row.values())} |", flush=True)


def photos(source: Path, folder: Path, rounds: int) -> None:
    rng, paths = random.Random(0), sorted(each for each in source.iterdir() if each.suffix.lower() == ".jpg")
    values = [path.read_bytes() for path in paths]
    copies = [(number, edit) for number in range(1, len(paths), 2) for edit in list(PHOTO_EDITS) * rounds]
    for number, edit in copies:
        image = PHOTO_EDITS[edit](Image.open(paths[number]).convert("RGB"), rng)
        image.save(encoded := io.BytesIO(), "JPEG", quality=rng.randrange(30, 90))
        values.append(encoded.getvalue())
    data, names = write(folder / "photos", "image", values, len(values)), [path.name for path in paths]
    shutil.rmtree(files := folder / "files", ignore_errors=True)
    files.mkdir()
    for number, value in enumerate(values):
        (files / f"{number}.jpg").write_bytes(value)

    if not (python := folder / "cleanvision/bin/python").exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", CLEANVISION], check=True)
    command = [HERE / "stock_cleanvision.py", files, sets := folder / "sets.json"]
    their_time, theirs = timed(lambda: measure(command, files, python)), list(range(len(values)))
    for members in json.loads(sets.read_text()):
        joined = {theirs[int(Path(name).stem)] for name in members}
        theirs = [min(joined) if each in joined else each for each in theirs]
    rows = {
        "Shardwise": score(clusters(data), names, copies) | audit(data, "--near-duplicates"),
        "CleanVision": score(theirs, names, copies) | their_time,
    }
    print_table(f"{len(values):,} photos", rows)


def prose(source: Path, folder: Path) -> None:
    rng, paragraphs = random.Random(0), (" ".join(each.split()) for each in source.read_text().split("\n\n"))
    texts = list(dict.fromkeys(each for each in paragraphs if len(each.split()) >= 15))
    vocabulary = re.findall(r"\w+", " ".join(texts))
    edits: dict[str, Callable[[str], str]] = {
        "case and spacing": lambda text: text.upper().replace(" ", "  "),
        "1 word": lambda text: reworded(text, 1, vocabulary, rng),
        "3 words": lambda text: reworded(text, 3, vocabulary, rng),
        "a tenth of the words": lambda text: reworded(text, len(text.split()) // 10, vocabulary, rng),
    }
    copies = [(number, rng.choice(list(edits))) for number in range(1, len(texts), 2)]
    values = [*texts, *(edits[edit](texts[number]) for number, edit in copies)]
    data = write(folder / "prose", "text", map(str.encode, values), len(values))
    print_table(f"{len(values):,} paragraphs", {"Shardwise": score(clusters(data), texts, copies)})


def made_up(count: int) -> Iterator[bytes]:
    """Texts of 30 to 130 words of Zipf's law. One in 20 is an edit of the one before, and one in 50 of the first."""
    rng, draws = random.Random(0), np.random.default_rng(0)
    vocabulary = ["".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randrange(2, 9))) for _ in range(50_000)]
    first = last = ""
    for number in range(count):
        if number % 20 == 19 or number % 50 == 48:
            yield reworded(last if number % 20 == 19 else first, 2, vocabulary, rng).encode()
            continue
        ranks = (len(vocabulary) ** draws.random(rng.randrange(30, 130))).astype(int) - 1
        last = " ".join([vocabulary[rank] for rank in ranks.tolist()])
        first = first or last
        yield last.encode()


def scale(counts: Sequence[int], folder: Path) -> None:
    rows = {}
    for count in counts:
        data = write(folder / "texts", "text", made_up(count), count)
        row = audit(data, "--near-duplicates")
        findings = json.loads((folder / "audit/report.json").read_text())["findings"]
        found = sum(each["count"] for each in findings if each["code"] == "duplicate-records")
        rows[f"{count:,}"] = row | {"copies found": f"{found:,} of {count // 20 + count // 50:,}"}
    print_table("Texts", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, metavar="DIR", help="a folder of .jpg files")
    parser.add_argument("--rounds", type=int, default=1, help="copies of each kind, of each photo that gets any")
    parser.add_argument("--prose", type=Path, metavar="FILE", help="text with a blank line between its paragraphs")
    parser.add_argument("--texts", type=int, nargs="*", default=[], metavar="N", help="numbers of made-up texts")
    parser.add_argument("--folder", type=Path, default=Path("build/bench/near"), help="where the data is kept")
    args = parser.parse_args()
    if args.photos:
        photos(args.photos, args.folder, args.rounds)
    if args.prose:
        prose(args.prose, args.folder)
    if args.texts:
        scale(args.texts, args.folder)


if __name__ == "__main__":
    main()
