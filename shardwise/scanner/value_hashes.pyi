from typing import Any

def hash_strings(data: Any, offsets: Any, out: Any) -> None:
    """Fills the uint64s of `out` with a hash of each string, given their bytes and their ascending int64 offsets."""
