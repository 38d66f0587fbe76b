"""Seeded nights of data from one distribution, with a change planted if a test wants one."""

import math
import random

from tests.support.records import example, write_shards


def row(rng, night, number):
    features = {
        "normal": rng.gauss(10, 2),
        "skewed": rng.lognormvariate(2, 2),
        "count": int(rng.expovariate(0.3)),
        "label": int(rng.random() < 0.25),
        "colour": rng.choices(["red", "green", "blue", "teal"], [5, 3, 2, 1])[0],
        "tokens": [int(rng.paretovariate(1)) for _ in range(rng.randint(1, 12))],
        "uid": f"{rng.getrandbits(64):x}",
        "serial": night * 2000 + number,
        "seen": 1_790_000_000 + night * 86_400 + number * 40,
        "day": f"2026-12-{1 + night % 28:02d}",
        "blob": b"\xff" + rng.randbytes(20),
    }
    optional = {"rating": rng.randint(1, 5)} if rng.random() > 0.01 else {}
    return features | optional | ({"rare": 1} if rng.random() < 0.0005 else {})


def write_night(folder, night, change=lambda features, rng: features, records=2000, shards=4):
    rng = random.Random(night)
    rows = [example(change(row(rng, night, number), rng)) for number in range(records)]
    size = math.ceil(records / shards)
    return write_shards(folder, *(rows[start : start + size] for start in range(0, records, size)))


def alarms(report):
    return sorted((found.code, *found.features) for found in report.findings if found.severity != "info")


def without(features, name):
    return {key: value for key, value in features.items() if key != name}
