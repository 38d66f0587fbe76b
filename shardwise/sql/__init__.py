"""SQL conditions on one record, by DuckDB, which is loaded only when one is given."""
