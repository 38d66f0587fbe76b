"""Writes the files beside it, which need a newer pyarrow than TFDV allows. They were written with pyarrow 27."""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
ROWS = range(300)

if __name__ == "__main__":
    # Version 2, with the encodings that Spark chooses for it.
    columns = {
        "id": pa.array([row * 0x9E3779B97F4A7C15 % 2**64 - 2**63 for row in ROWS]),
        "name": pa.array([f"name {row}" if row % 7 else None for row in ROWS]),
        "Name": pa.array([f"other {row}" for row in ROWS]),
        "cents": pa.array([Decimal(row) for row in ROWS], pa.decimal128(20)),
        "flag": pa.array([row % 3 == 0 for row in ROWS]),
        "wait": pa.array(ROWS, pa.duration("s")),
    }
    encodings = dict.fromkeys(["name", "Name", "cents"], "DELTA_BYTE_ARRAY")
    encodings |= {"id": "DELTA_BINARY_PACKED", "flag": "RLE"}
    pq.write_table(
        pa.table(columns),
        HERE / "version-2.parquet",
        use_dictionary=False,
        column_encoding=encodings,
        data_page_version="2.0",
        data_page_size=256,
        write_batch_size=50,
        row_group_size=170,
    )
    split = {"count": "BYTE_STREAM_SPLIT"}
    pq.write_table(
        pa.table({"count": [1]}), HERE / "split-integers.parquet", use_dictionary=False, column_encoding=split
    )
    halves = pa.array(np.array([0.5, -2], np.float16))
    pq.write_table(pa.table({"half": halves, "text": ["a", None]}), HERE / "float16.parquet")
    times = pa.array([datetime.datetime(2026, 1, 1)] * 2, pa.timestamp("ns", "UTC"))
    pq.write_table(pa.table({"half": halves, "at": times}), HERE / "float16-and-nanoseconds.parquet")
