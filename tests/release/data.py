"""The data that the files in `v1` and `v2` were made from."""

import random

from tests.support.records import example, write_shard


def record(row, fare_scale=1):
    features = {
        "id": row,
        "city": f"city-{row % 7}",
        "fare": (row * 37 % 101) / 4 * fare_scale,
        "tags": ["t"] * (1 + row % 3),
    }
    return example(features, lists={"stops": [[step] for step in range(1 + row % 2)]})


def write_rides(folder, fare_scale=1):
    """Two splits. One record has a tip that is an integer, and another one that is a float."""
    tipped = [record(row, fare_scale) + example(tip=tip) for row, tip in [(300, 1), (301, 0.5)]]
    for name, rows in {
        "train/part-0": range(120),
        "train/part-1": range(120, 200),
        "eval/part-0": range(200, 260),
    }.items():
        records = [record(row, fare_scale) for row in rows]
        write_shard(folder / f"Split-{name}", records + tipped * (name == "train/part-1"))
    return folder


ORDERS = {
    "shuffle": ["--shuffle", "--seed", "7", "--shards", "3"],
    "split": ["--split", "train=0.8,eval=0.15,test=0.05"],
    "split by key": ["--split", "a=0.5,b=0.5", "--split-key", "city"],
}


def write_night(folder, number, fare_scale=1):
    """One night of a steady table, with other rides each night."""
    rng = random.Random(number)
    rides = (
        example(
            ride=number * 1000 + row,
            city=f"city-{rng.randrange(7)}",
            fare=round(rng.lognormvariate(2, 0.4), 2) * fare_scale,
        )
        for row in range(400)
    )
    write_shard(folder / "part-0", list(rides))
    return folder
