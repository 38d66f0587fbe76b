from typing import Any

def column_checksum(steps: Any, kinds: Any, lengths: Any, ints: Any, float_bits: Any, data: Any, offsets: Any) -> int:
    """The sum, modulo 2**64, of a hash of each row, given the arrays of one `Column` and each row's number of cells."""
