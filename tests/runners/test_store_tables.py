"""Tables in object stores."""

import duckdb

from shardwise import storage
from tests.runners.jobs import write_text_tables
from tests.support.running import findings, shardwise

SQL = "SELECT count(*), max(price), min(zip), max(note) FROM records"


def test_tables_give_what_they_do_on_disk(bucket, tmp_path):
    folder = write_text_tables(tmp_path / "tables")
    (folder / "4.csv").write_text('note,weight\n"a\nb",1\nc,2\nd,3 kg\n')
    duckdb.sql(f"COPY (SELECT 'z' || i AS note FROM range(99) t(i)) TO '{tmp_path}/5.parquet' (PARQUET_VERSION v2)")
    for path in folder.iterdir():
        storage.write(f"{bucket}/tables/{path.name}", path.read_bytes())
    storage.write(f"{bucket}/5.parquet", (tmp_path / "5.parquet").read_bytes())
    inputs = [f"{bucket}/tables", f"{bucket}/5.parquet"]
    assert "line 302" in findings(inputs[0], "corrupt-record")[0].message
    assert "line 5 of 4.csv" in findings(inputs[0], "stray-text")[0].message
    assert shardwise("convert", *inputs, "--to", "parquet", "--skip-damaged", "--out", f"{bucket}/out").status == 1
    for given in ([*inputs, "--skip-damaged"], [f"{bucket}/out"]):
        assert shardwise("query", SQL, *given, "--format", "csv").out.splitlines()[1] == "404,299.0,01234,z98"
