from collections.abc import Iterable

from shardwise.scanner.native import Table

def blank_rows(table: Table) -> dict[tuple[bytes, bool], bytes]:
    """For each key that has any, the rows whose strings are all empty or white space, as packed int32."""

def distinct_strings(table: Table, keys: Iterable[tuple[bytes, bool, bool]], max_size: int) -> list[list[bytes]]:
    """For each key, its strings of up to `max_size` bytes, once each and in no order.

    A key's third part says to leave out plain strings: those of visible ASCII without capitals.
    """
