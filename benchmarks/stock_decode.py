"""The baseline for `audit --decode`: a parallel tf.data pass that decodes every image.

usage: stock_decode.py 'GLOB'
"""

import sys

import tensorflow as tf


def decoded_size(record: tf.Tensor) -> tf.Tensor:
    features = tf.io.parse_single_example(record, {"image/encoded": tf.io.FixedLenFeature([], tf.string)})
    return tf.size(tf.io.decode_jpeg(features["image/encoded"]), tf.int64)


def main(pattern: str) -> None:
    records = tf.data.TFRecordDataset(tf.io.gfile.glob(pattern), num_parallel_reads=tf.data.AUTOTUNE)
    sizes = records.map(decoded_size, tf.data.AUTOTUNE, deterministic=False).batch(256)
    print(f"{sum(len(batch) for batch in sizes)} images")


if __name__ == "__main__":
    main(*sys.argv[1:])
