from typing import Any

def inspect(data: Any, offsets: Any) -> bytes:
    """A packed struct for each value between the int64 `offsets` into `data`; see Inspected in buffers.h."""
