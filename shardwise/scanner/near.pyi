import numpy as np
from numpy.typing import NDArray

MIN_HASHES: int
THUMBNAIL_SIDE: int

def words_of_texts(
    data: NDArray[np.uint8], offsets: NDArray[np.int64], rows: NDArray[np.int64], letters: NDArray[np.uint16]
) -> tuple[bytes, bytes]:
    """A uint32 for each word, and the int64 offsets of each row's. `rows` are the offsets of each row's values.

    `letters` has each of 65,536 characters' lower case, 0 if it separates words, or 1 if it is a word alone.
    """

def words_of_tokens(tokens: NDArray[np.int64], rows: NDArray[np.int64]) -> tuple[bytes, bytes]:
    """As `words_of_texts`, without padding."""

def min_hashes(words: NDArray[np.uint32], offsets: NDArray[np.int64], shingle: int) -> bytes:
    """MIN_HASHES uint32 for each row, of its runs of `shingle` words."""

def match_words(
    words: NDArray[np.uint16],
    offsets: NDArray[np.int64],
    pairs: NDArray[np.int64],
    allowed: NDArray[np.int64],
    anchor: int,
    phrase: int,
) -> bytes:
    """A bool for each two rows of `pairs`, as `words_match` in near_words.h decides."""

def match_pictures(
    pixels: NDArray[np.uint8], pairs: NDArray[np.int64], fits: bool, likeness: float, max_patch: float
) -> bytes:
    """A bool for each two thumbnails of `pairs`, as `pictures_match` in near_pictures.h decides."""

def candidates(packed: bytes, max_distance: int, window: int) -> bytes:
    """Pairs of uint64 records, the lower first, from band entries. They are at most twice as many as the entries."""

def leaders(pairs: NDArray[np.int64], nodes: int, reach: int) -> bytes:
    """An int64 for each node: the one that leads its cluster, given the links between them."""
