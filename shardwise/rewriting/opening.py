"""The line of Python that opens a conversion's output, with its splits."""

from collections import Counter

from shardwise import storage
from shardwise.outputs.stored.manifest import Manifest
from shardwise.wording import storable


def opening_line(manifest: Manifest, out: str) -> str:
    """It sets `table` to a DataFrame with the column `_split`, or for records, `splits` to a dataset for each."""
    if manifest.layout == "tfds":
        method = "as_dataset" if manifest.format == "tfrecord" else "as_data_source"
        return f"import tensorflow_datasets as tfds; splits = tfds.builder_from_directory({out!r}).{method}()"
    counts, start = dict(Counter(shard.split for shard in manifest.shards)), repr(f"{out}/Split-")
    if manifest.format in ("parquet", "jsonl"):
        module, table = "shardwise", f"shardwise.read({start} + split).read_all()"
        if manifest.format == "parquet" and storable(out) == out and not storage.needs_driver(out):
            module, table = "pyarrow.parquet as pq", f"pq.read_table({start} + split)"
        # pandas.read_parquet would make floats of integers among nulls, and so round long ids.
        frames = f"[{table}.to_pandas(integer_object_nulls=True).assign(_split=split) for split in {list(counts)}]"
        return f"import pandas as pd, {module}; table = pd.concat({frames}, ignore_index=True)"
    first = manifest.shards[0]
    name = first.path.rpartition("/")[2]
    stem, extension = name.partition("-")[0], name.partition(".")[2]
    files = f"[{start} + f'{{split}}/{stem}-{{i:05d}}-of-{{n:05d}}.{extension}' for i in range(n)]"
    if manifest.format == "array-record":
        imports = "from array_record.python.array_record_data_source import ArrayRecordDataSource"
        dataset = f"ArrayRecordDataSource({files})"
    else:
        compression = "" if first.compression == "none" else f", {first.compression.upper()!r}"
        imports, dataset = "import tensorflow as tf", f"tf.data.TFRecordDataset({files}{compression})"
    return f"{imports}; splits = {{split: {dataset} for split, n in {counts}.items()}}"
