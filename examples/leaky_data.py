"""Writes two splits that share three records under other ids, and one repeat. Usage: leaky_data.py FOLDER"""

import os
import random
import sys
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf

SPLITS = {"train": [*range(123), 0], "val": [*range(120, 150)]}


def record(item: int, name: str) -> tf.train.Example:
    rng = random.Random(item)
    example = tf.train.Example()
    feature = example.features.feature
    feature["id"].bytes_list.value.append(name.encode())
    feature["embedding"].float_list.value.extend(rng.random() for _ in range(8))
    feature["label"].int64_list.value.append(item % 3)
    return example


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for split, items in SPLITS.items():
        with tf.io.TFRecordWriter(str(folder / f"{split}.tfrecord")) as writer:
            for row, item in enumerate(items):
                writer.write(record(item, f"{split}-{row}").SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
