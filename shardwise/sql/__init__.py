"""Conditions on one record, and queries over them all, by DuckDB, which is loaded only when one is given."""
