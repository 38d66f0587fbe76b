"""Writes the 40 sound records on which the manual's examples run. Usage: toy_data.py FOLDER"""

import os
import sys
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf


def toy(row: int) -> tf.train.Example:
    example = tf.train.Example()
    feature = example.features.feature
    feature["colour"].bytes_list.value.append(b"blue" if row % 2 else b"red")
    feature["size"].int64_list.value.append(row)
    feature["tags"].bytes_list.value.extend([b"a"] * (1 + row % 3))
    return example


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tf.io.TFRecordWriter(str(folder / "toys-train.tfrecord-00000-of-00001")) as writer:
        for row in range(40):
            writer.write(toy(row).SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
