"""Labels values by how they compare with the format, size and channels that their records declare.

A label is (topic, whether the declaration is the feature's own, ...). It goes on:

- FORMAT: the declared format and the real one, or two empty strings if they agree.
- SIZE: a SizeAgreement's name.
- CHANNELS: the declared number and the real one, or two zeros if they agree.
- BYTES: as state/decoded.py says.
- PALETTE: nothing.
"""

from collections.abc import Iterator
from enum import IntEnum
from itertools import product

import numpy as np
from numpy.typing import NDArray

from shardwise.checks.values.content import dtypes
from shardwise.records.batch import Batch
from shardwise.records.columns import Column, FeatureId
from shardwise.state import declarations as names
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.declarations import UNDECLARED, Declarations, Declared, Scope, is_the_image, scopes
from shardwise.state.decoded import BYTES, DECLARED_AXIS, MISMATCH
from shardwise.state.media import FORMATS, Blobs, BoolArray, Guess, Numbers
from shardwise.state.rules import RuleKey

FORMAT, SIZE, CHANNELS, PALETTE = "format", "size", "channels", "palette"
# Larger declared sizes share labels, which are enough to tell them apart, so that free ones take little state.
MAX_EXACT_SIZE, _SHARED_LABELS = 64, 61

_Labelled = Iterator[tuple[RuleKey, Numbers]]

_FORMAT_WORDS = {
    spelling.encode(): FORMATS.index(format)
    for format in FORMATS
    if format in (*IMAGE_FORMATS, "wav", "raw")
    for word in (format, *["jpg"] * (format == "jpeg"))
    for written in (word, f".{word}", f"image/{word}", f"audio/{word}")
    for spelling in (written, written.upper())
}
_RAW = FORMATS.index("raw")
_MAX_ITEM_SIZE = 64
_MAX_CHANNELS = 16
_TURNED_BY_A_QUARTER = 5  # The first such EXIF orientation.


class SizeAgreement(IntEnum):
    AGREES = 0
    ROTATED = 1  # Height and width are swapped, and the image's EXIF orientation swaps them too.
    EXCHANGED = 2
    DIFFERS = 3


class DeclaredContent:
    """Each value is compared with the nearest declaration that its record has, on each topic."""

    def __init__(self, batch: Batch, blobs: Blobs, is_sound: BoolArray, is_buffer: BoolArray) -> None:
        self._blobs, self._is_sound, self._is_buffer = blobs, is_sound, is_buffer
        self._declarations = Declarations(batch, blobs)
        self._item_sizes, self._dtypes = dtypes.declared(self._declarations, blobs, is_buffer)
        self._axes: dict[int, NDArray[np.int64]] = {}  # The declared sizes of the buffers that fit them.
        self._is_image = is_sound & blobs.are(*IMAGE_FORMATS) & (blobs.dims[:, 0] > 0)
        self._is_settled = {topic: np.zeros(len(blobs), bool) for topic in (FORMAT, SIZE, CHANNELS)}
        self.has_size = np.zeros(len(blobs), bool)  # These three are known once `labelled` has ended.
        self.has_other_format = np.zeros(len(blobs), bool)
        self.has_other_channels = np.zeros(len(blobs), bool)

    def labelled(self) -> _Labelled:
        yield from self._dtypes
        for scope in scopes(self._blobs.feature.name):
            for column in self._declarations.columns(scope, "format"):
                yield from self._formats(scope, column)
            for column in self._declarations.columns(scope, *names.SHAPE):
                yield from self._shapes(scope, column)
            if self._is_buffer.any() and (axes := self._declarations.axes(scope)):
                yield from self._buffer_axes(scope, axes, are_pixels=False)
            channels = self._declarations.numbers(scope, *names.CHANNELS)
            sides = (self._declarations.numbers(scope, *words) for words in (names.HEIGHT, names.WIDTH))
            for height, width in product(*sides):
                yield from self._image_sizes(scope, (height.feature, width.feature), height.numbers, width.numbers)
                for depth in channels:
                    yield from self._buffer_axes(scope, [height, width, depth], are_pixels=True)
                yield from self._buffer_axes(scope, [height, width], are_pixels=True)
            for depth in channels:
                yield from self._channels(scope, depth)
        for axis, sizes in self._axes.items():
            codes = np.where(sizes > MAX_EXACT_SIZE, MAX_EXACT_SIZE + 1 + sizes % _SHARED_LABELS, sizes)
            for size, rows in self._blobs.rows_by(codes, sizes >= 0):
                yield RuleKey(DECLARED_AXIS, (self._blobs.feature,), (axis, size)), rows

    def _claim(self, topic: str, chosen: BoolArray) -> BoolArray:
        """Those of the chosen values that no nearer declaration has settled."""
        claimed: BoolArray = chosen & ~self._is_settled[topic]
        self._is_settled[topic] |= claimed
        return claimed

    def _key(self, features: tuple[FeatureId, ...], *label: str | int) -> RuleKey:
        return RuleKey(MISMATCH, (self._blobs.feature, *features), label)

    def _is_own(self, scope: Scope) -> int:
        """A bare `format` is about a feature called `image`, and so is a bare `height` if that holds raw pixels."""
        return int(scope.is_own or (not scope.prefix and is_the_image(self._blobs.feature)))

    def _formats(self, scope: Scope, column: Column) -> _Labelled:
        said = self._declarations.words(column, _FORMAT_WORDS)
        chosen = self._claim(FORMAT, (said != UNDECLARED) & (self._is_sound | self._is_buffer))
        real = np.where((said == _RAW) & self._is_buffer, _RAW, self._blobs.formats)
        self.has_other_format |= chosen & (said != real) & bool(self._is_own(scope))
        for code, rows in self._blobs.rows_by_highest(np.where(said == real, 0, said << 8 | real), chosen):
            formats = (FORMATS[code >> 8], FORMATS[code & 0xFF]) if code else ("", "")
            yield self._key((column.feature,), FORMAT, self._is_own(scope), *formats), rows
        self._is_buffer = self._is_buffer & ~(chosen & (said != _RAW))  # The size of those is a second symptom.

    def _image_sizes(self, scope: Scope, features: tuple[FeatureId, ...], height: Numbers, width: Numbers) -> _Labelled:
        chosen = self._claim(SIZE, self._is_image & (height >= 0) & (width >= 0))
        real_height, real_width = self._blobs.dims[:, 0], self._blobs.dims[:, 1]
        is_exchanged = (height == real_width) & (width == real_height)
        is_rotated = is_exchanged & (self._blobs.orientations >= _TURNED_BY_A_QUARTER)
        outcomes = np.select(
            [(height == real_height) & (width == real_width), is_rotated, is_exchanged],
            [SizeAgreement.AGREES, SizeAgreement.ROTATED, SizeAgreement.EXCHANGED],
            SizeAgreement.DIFFERS,
        )
        yield from self._outcomes(scope, features, outcomes, chosen)

    def _outcomes(
        self, scope: Scope, features: tuple[FeatureId, ...], outcomes: Numbers, chosen: BoolArray
    ) -> _Labelled:
        self.has_size |= chosen
        for code, rows in self._blobs.rows_by_highest(outcomes, chosen):
            yield self._key(features, SIZE, int(scope.is_own), SizeAgreement(code).name), rows

    def _channels(self, scope: Scope, depth: Declared) -> _Labelled:
        said, real = depth.numbers, self._blobs.dims[:, 2]
        # A `depth` of 8, 24 or 32 is a number of bits.
        chosen = self._claim(CHANNELS, self._is_image & (said > 0) & (said <= 4) & (real < _MAX_CHANNELS))
        self.has_other_channels |= chosen & (said != real)
        is_cmyk = self._blobs.are("jpeg") & (real == 4)
        codes = np.where(said == real, 0, said << 8 | real << 1 | is_cmyk)
        for code, rows in self._blobs.rows_by_highest(codes, chosen):
            held = "CMYK" if code & 1 else (code & 0xFF) >> 1
            yield self._key((depth.feature,), CHANNELS, int(scope.is_own), code >> 8, held), rows

    def _shapes(self, scope: Scope, column: Column) -> _Labelled:
        if not len(column.ints):
            return
        features, blobs = (column.feature,), self._blobs
        (all_ranks, all_dims), (ranks, dims) = (self._declarations.shapes(column, each) for each in (False, True))
        is_shared = (ranks < 2) & self._is_image
        ranks = np.where(is_shared, all_ranks, ranks)
        image_dims = np.where(is_shared[:, None], all_dims[:, :3], dims[:, :3])
        is_first = (ranks == 3) & (image_dims[:, 0] <= 4) & (image_dims[:, 2] > 4)  # Channels come first.
        height, width = (np.where(is_first, image_dims[:, axis + 1], image_dims[:, axis]) for axis in (0, 1))
        is_tensor = self._is_sound & blobs.are("tensor") & (ranks > 0) & (dims >= 0).all(1)
        held = np.where(np.arange(8) < blobs.ranks[:, None], blobs.dims, 1).prod(1, dtype=float)
        fills = (held == dims.prod(1, dtype=float)) | (held == all_dims.prod(1, dtype=float))
        # Both kinds share the keys, so a feature that mixes them is judged by its images.
        if self._is_image.any():
            height = np.where((ranks == 2) | (ranks == 3), height, UNDECLARED)
            yield from self._image_sizes(scope, features, height, width)
        else:
            outcomes = np.where(fills, SizeAgreement.AGREES, SizeAgreement.DIFFERS)
            yield from self._outcomes(scope, features, outcomes, self._claim(SIZE, is_tensor))

        is_declared = ((all_ranks > 0) & (all_dims >= 0).all(1)) | ((ranks > 0) & (dims >= 0).all(1))
        if self._is_buffer.any():
            each, shared = (
                np.where(r > 0, d.prod(1, dtype=float), -1) for r, d in ((ranks, dims), (all_ranks, all_dims))
            )
            fits = self._fits(shared, 1)
            sizes = np.where(np.arange(all_dims.shape[1]) < all_ranks[:, None], all_dims, UNDECLARED)
            self._note_axes(sizes, is_declared & (fits > 0))
            yield from self._buffers(scope, features, np.where(fits, fits, self._fits(each, 1)), is_declared, shared)

    def _buffer_axes(self, scope: Scope, axes: list[Declared], are_pixels: bool) -> _Labelled:
        """With a feature for each axis. If those are a height and a width, a pixel may have several channels."""
        if not self._is_buffer.any():
            return
        dims = np.stack([axis.numbers for axis in axes], 1)
        elements, is_declared = dims.prod(1, dtype=float), (dims >= 0).all(1)
        fits = self._fits(elements, len(axes), has_channels=are_pixels and len(axes) == 2)
        self._note_axes(dims, is_declared & (fits > 0))
        if are_pixels and len(axes) == 3:  # A mask beside a colour image has its height and width, but not its depth.
            fits = np.where(fits, fits, self._fits(dims[:, :2].prod(1, dtype=float), 2, has_channels=True))
        yield from self._buffers(scope, tuple(axis.feature for axis in axes), fits, is_declared, elements)

    def _note_axes(self, dims: NDArray[np.int64], fits: BoolArray) -> None:
        chosen = fits & self._is_buffer & ~self._is_settled[SIZE]
        for axis in range(dims.shape[1]):
            self._axes.setdefault(axis, np.full(len(dims), UNDECLARED))[chosen] = dims[chosen, axis]

    def _fits(self, elements: NDArray[np.float64], axes: int, has_channels: bool = False) -> Numbers:
        """(Bytes per element << 8) | `axes`, or 0 if the size is not a plausible multiple of the shape."""
        held, said = self._blobs.sizes / np.where(elements > 0, elements, np.inf), self._item_sizes
        is_likely = np.isin(held, np.arange(1, _MAX_ITEM_SIZE + 1) if has_channels else (1, 2, 4, 8, 16))
        is_likely &= (said == 0) | (held % np.maximum(said, 1) == 0 if has_channels else held == said)
        return np.where(is_likely, held.astype(np.int64) << 8 | axes, 0)

    def _buffers(
        self,
        scope: Scope,
        features: tuple[FeatureId, ...],
        fits: Numbers,
        is_declared: BoolArray,
        elements: NDArray[np.float64],
    ) -> _Labelled:
        blobs = self._blobs
        chosen = self._claim(SIZE, self._is_buffer & is_declared)
        self.has_size |= chosen & ((fits > 0) | bool(self._is_own(scope)))
        chosen &= (elements != 0) | (blobs.sizes > 0)
        # These misfits may be meant: compressed data, packed bits, and a list of frames whose shape counts them too.
        may_be_meant = (blobs.guesses >= Guess.PACKED) | (blobs.sizes == np.ceil(elements / 8))
        is_in_doubt = (fits == 0) & (may_be_meant | (self._declarations.siblings > 1))
        for code, rows in blobs.rows_by(np.where(is_in_doubt, -1, fits), chosen):
            fit = divmod(code, 256) if code >= 0 else (0, -1)
            yield self._key(features, BYTES, self._is_own(scope), *fit), rows
