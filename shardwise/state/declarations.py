"""Finds the features in which a record declares the format, size or shape of its bytes, by their conventional names."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import Column, FeatureId
from shardwise.state.media import Blobs, Numbers, rows_of_values

UNDECLARED = -1

HEIGHT, WIDTH = ("height", "rows"), ("width", "cols", "columns")
CHANNELS = ("channels", "num_channels", "depth")
SHAPE = ("shape", "dims", "dimensions")
DTYPE = ("dtype", "data_type", "datatype")
MAX_RANK = 8

# How the features start that hold one dimension each, before their number: `shape/dim0`, `dim_1`, `shape_2`.
_AXES = [f"{stem}{gap}" for stem in ("shape/dim", "shape_dim", "dim", "dims", "shape") for gap in ("", "_", "/")]
_WORD = re.compile(f"({'|'.join(('format', *HEIGHT, *WIDTH, *CHANNELS, *SHAPE, *DTYPE))}|({'|'.join(_AXES)})[0-9])$")

_ENCODING = re.compile(r"(^|[/_.])(encoded|raw|bytes|data|values?|buffer|string|jpe?g|png)$")
_IMAGE = re.compile(r"(|image|img|picture|photo)")


class Scope(NamedTuple):
    """How the names of a feature's declarations start.

    A feature's own declaration is unambiguous, like `image/height` beside `image/encoded`. A shared one, such as a bare
    `height`, may describe another feature or the image before it was resized, so most records must agree with it.
    """

    prefix: str
    is_own: bool


@lru_cache(maxsize=1 << 10)
def scopes(name: str) -> tuple[Scope, ...]:
    """The nearest first."""
    stems = dict.fromkeys(filter(None, (name, _ENCODING.sub("", name))))
    own = [stem + separator for stem in stems for separator in "/_."]
    shared = [name[: found.end()] for found in re.finditer("[/_.]", name)][::-1]
    shared += ["", "image/", "image_", "img_"]
    return tuple(Scope(prefix, prefix in own) for prefix in dict.fromkeys(own + shared))


def declaring_prefixes(batch: Batch) -> set[str]:
    """The scopes in which the batch may declare anything."""
    keys = batch.table.keys()
    names = (FeatureId.from_wire(*key).name for key in keys)
    return {name[:at] for name in filter(_WORD.search, names) for at in range(len(name)) if _WORD.match(name, at)}


def is_the_image(feature: FeatureId) -> bool:
    """Whether it is named as a record's one image is: `image`, `image_raw`, `img_bytes`."""
    return bool(_IMAGE.fullmatch(_ENCODING.sub("", feature.name)))


class Declared(NamedTuple):
    """What a feature declares of each blob, or UNDECLARED."""

    feature: FeatureId
    numbers: NDArray[np.int64]


class Declarations:
    """For one bytes column. Each blob gets its record's one declaration, or its own if there is one for each blob."""

    def __init__(self, batch: Batch, blobs: Blobs) -> None:
        self._batch, self._blobs = batch, blobs
        starts, ends = (blobs.rows.searchsorted(blobs.rows, side) for side in ("left", "right"))
        self.siblings = ends - starts  # The number of blobs in each one's record.
        self._places = np.arange(len(blobs)) - starts

    def columns(self, scope: Scope, *words: str) -> Iterator[Column]:
        """A feature list may be declared by the context too."""
        for is_list in (True, False) if self._blobs.feature.is_list else (False,):
            yield from filter(None, (self._batch.column(FeatureId(scope.prefix + word, is_list)) for word in words))

    def numbers(self, scope: Scope, *words: str) -> list[Declared]:
        return [
            Declared(column.feature, self.aligned(rows_of_values(column, "int64"), column.ints))
            for column in self.columns(scope, *words)
            if len(column.ints)
        ]

    def axes(self, scope: Scope) -> list[Declared]:
        """A shape that has a numbered feature for each dimension, from 0 or from 1."""
        for start, first in product(_AXES, (0, 1)):
            found: list[Declared] = []
            while len(found) < MAX_RANK and (axis := self.numbers(scope, f"{start}{first + len(found)}")):
                found.append(axis[0])
            if found:
                return found
        return []

    def words(self, column: Column, codes: Mapping[bytes, int]) -> NDArray[np.int64]:
        """The code of the word that the column has for each blob."""
        found = pc.index_in(column.values("bytes"), value_set=pa.array(list(codes), pa.large_binary()))
        numbers = np.array([*codes.values(), UNDECLARED])[found.fill_null(-1).to_numpy()]
        return self.aligned(rows_of_values(column, "bytes"), numbers)

    def aligned(self, rows: Numbers, numbers: Numbers) -> NDArray[np.int64]:
        """Given some numbers and the row of each, the one for each blob."""
        starts, counts = self._runs(rows)
        places = np.where(counts == 1, starts, np.where(counts == self.siblings, starts + self._places, len(numbers)))
        return np.append(numbers, UNDECLARED).astype(np.int64).take(places)

    def shapes(self, column: Column, is_one_each: bool) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each blob's rank and dims, padded with ones. A record declares one shape, or a shape for each blob."""
        starts, ranks = self._runs(rows_of_values(column, "int64"))
        if is_one_each:
            ranks = np.where(ranks % self.siblings, 0, ranks // self.siblings)
            starts = starts + self._places * ranks
        ranks = np.where(ranks > MAX_RANK, 0, ranks)
        axes = np.arange(max(ranks.max(), 3))
        return ranks, np.append(column.ints, 1)[np.where(axes < ranks[:, None], starts[:, None] + axes, -1)]

    def _runs(self, rows: Numbers) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Where the values of each blob's record start, and how many they are."""
        counts = np.bincount(rows, minlength=len(self._batch))
        return (np.cumsum(counts) - counts)[self._blobs.rows], counts[self._blobs.rows]
