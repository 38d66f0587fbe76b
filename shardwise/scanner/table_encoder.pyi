import numpy as np
from numpy.typing import NDArray

class TableEncoder:
    """Makes Examples of columns, or SequenceExamples of the rows that have a feature list."""

    def __init__(self, rows: int) -> None: ...
    def put(
        self,
        name: bytes,
        is_list: bool,
        kind: int,
        rows: NDArray[np.int64],
        steps: NDArray[np.int64],
        lengths: NDArray[np.int64],
        values: NDArray[np.uint8],
        byte_offsets: NDArray[np.int64],
    ) -> None:
        """As `Splicer.put`. The arrays must not change until the records have been encoded."""

    def encode(self) -> tuple[bytes, bytes]:
        """The framed records end to end, and the size of each as int64."""
