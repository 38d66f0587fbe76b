"""Writes a small set for the Object Detection API, with three planted faults. Usage: detection_data.py FOLDER"""

import io
import os
import random
import sys
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf
from PIL import Image

CLASSES = ["cat", "dog", "hen"]
WIDTH, HEIGHT = 64, 48


def annotations(rng: random.Random, row: int) -> dict[str, list]:
    labels = [rng.randint(1, len(CLASSES)) for _ in range(2 + row % 2)]
    objects = {"class/label": labels, "class/text": [CLASSES[label - 1].encode() for label in labels]}
    for axis in "xy":
        objects[f"bbox/{axis}min"] = [rng.uniform(0, 0.4) for _ in labels]
        objects[f"bbox/{axis}max"] = [rng.uniform(0.6, 1) for _ in labels]
    if row in (17, 90, 151):  # Drawn from the bottom up.
        objects["bbox/ymin"], objects["bbox/ymax"] = objects["bbox/ymax"], objects["bbox/ymin"]
    if row in (50, 101):  # A box that nobody labelled.
        del objects["class/label"][-1], objects["class/text"][-1]
    if row == 33:
        objects["class/text"][0] = objects["class/text"][0].title()
    return {f"image/object/{name}": values for name, values in objects.items()}


def feature(values: list) -> tf.train.Feature:
    kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type(values[0])]
    return tf.train.Feature(**{kind: {"value": values}})


def main(folder: Path) -> None:
    rng = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    items = (f"item {{\n  id: {number}\n  name: '{name}'\n}}\n" for number, name in enumerate(CLASSES, 1))
    (folder / "label_map.pbtxt").write_text("".join(items))
    with tf.io.TFRecordWriter(str(folder / "train.record")) as writer:
        for row in range(200):
            Image.frombytes("RGB", (WIDTH, HEIGHT), rng.randbytes(3 * WIDTH * HEIGHT)).save(
                jpeg := io.BytesIO(), "JPEG"
            )
            record = {"image/encoded": [jpeg.getvalue()], "image/format": [b"jpeg"], "image/width": [WIDTH]}
            record |= {"image/height": [HEIGHT], "image/filename": [b"%d.jpg" % row], **annotations(rng, row)}
            features = {name: feature(values) for name, values in record.items()}
            writer.write(tf.train.Example(features={"feature": features}).SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
