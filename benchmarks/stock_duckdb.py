"""A reference for what columnar profiling can reach: DuckDB's SUMMARIZE of a table in Parquet.

usage: stock_duckdb.py 'GLOB'
"""

import sys

import duckdb


def main(pattern: str) -> None:
    print(f"{len(duckdb.execute('SUMMARIZE SELECT * FROM read_parquet(?)', [pattern]).fetchall())} columns")


if __name__ == "__main__":
    main(*sys.argv[1:])
