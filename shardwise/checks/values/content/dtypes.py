"""Labels raw buffers by the dtype that they look like, the dtype that their records declare, and their range."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from shardwise.state.declarations import DTYPE, Declarations, is_the_image, scopes
from shardwise.state.decoded import DECLARED_DTYPE, GUESSED_DTYPE, PACKED, RANGE
from shardwise.state.media import Blobs, BoolArray, Guess, Numbers
from shardwise.state.rules import RuleKey

_NUMBERS = [f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)] + ["float16", "float32", "float64"]
_NAMES = (*_NUMBERS, "bool", "complex64", "complex128")
# As NumPy, TensorFlow and PyTorch print a dtype. Big-endian ones are left out.
_WRITTEN = ("{}", "tf.{}", "np.{}", "numpy.{}", "torch.{}", "<dtype: '{}'>", "<class 'numpy.{}'>")
_WORDS = {
    word.encode(): code
    for code, name in enumerate(_NAMES)
    for word in (*(each.format(name) for each in _WRITTEN), name.upper(), np.dtype(name).str)
}
_ITEM_SIZES = np.array([*(np.dtype(name).itemsize for name in _NAMES), 0])
_SAY_NOTHING = (Guess.ZEROS, Guess.LOOSE_TENSOR)
_RANGE_DIGITS = 2  # Each bound is a label, so they must be few.
_EXACT_BOUND = 255


def guessed(blobs: Blobs) -> Iterator[tuple[RuleKey, Numbers]]:
    votes = np.where(blobs.guesses <= Guess.PACKED, blobs.guesses, Guess.NONE)
    for vote, rows in blobs.rows_by(votes, blobs.are("raw") & ~np.isin(blobs.guesses, _SAY_NOTHING)):
        name = PACKED if vote == Guess.PACKED else Guess(vote).dtype or ""
        yield RuleKey(GUESSED_DTYPE, (blobs.feature,), (name,)), rows


def declared(
    declarations: Declarations, blobs: Blobs, is_buffer: BoolArray
) -> tuple[Numbers, list[tuple[RuleKey, Numbers]]]:
    """The size of an element of each buffer whose own dtype is declared, or else 0, and the labelled rows."""
    item_sizes, codes, labelled = np.zeros(len(blobs), np.int64), np.full(len(blobs), -1), []
    is_whole = np.zeros(len(blobs), bool)
    for scope in scopes(blobs.feature.name) if is_buffer.any() else ():
        is_own = scope.is_own or (not scope.prefix and is_the_image(blobs.feature))
        for column in declarations.columns(scope, *DTYPE):
            said = declarations.words(column, _WORDS)
            chosen = is_buffer & (said >= 0) & (codes < 0)
            codes[chosen] = said[chosen]
            item_sizes[chosen] = _ITEM_SIZES[said[chosen]] * is_own
            is_whole[chosen] = blobs.sizes[chosen] % _ITEM_SIZES[said[chosen]] == 0
            for code, rows in blobs.rows_by(said, chosen & is_whole):
                key = RuleKey(DECLARED_DTYPE, (blobs.feature, column.feature), (_NAMES[code], int(is_own)))
                labelled.append((key, rows))
    is_measured = is_whole & (blobs.sizes > 0) & (blobs.guesses != Guess.PACKED) & (codes < len(_NUMBERS))
    for code in np.unique(codes[is_measured]).tolist():
        labelled += _ranges(blobs, is_measured & (codes == code), _NAMES[code])
    return item_sizes, labelled


def _ranges(blobs: Blobs, chosen: BoolArray, dtype: str) -> Iterator[tuple[RuleKey, Numbers]]:
    rows = defaultdict(set)
    for bounds, rounding in zip(blobs.bounds(chosen, dtype), (ROUND_FLOOR, ROUND_CEILING), strict=True):
        context = Context(_RANGE_DIGITS, rounding)
        for row, bound in zip(blobs.rows[chosen].tolist(), bounds, strict=True):
            if not np.isnan(bound):
                is_exact = np.isinf(bound) or (abs(float(bound)) <= _EXACT_BOUND and bound == int(bound))
                rows[float(bound if is_exact else context.plus(Decimal(str(bound)))) + 0.0].add(row)
    for bound, found in rows.items():
        yield RuleKey(RANGE, (blobs.feature,), (dtype, f"{bound:g}")), np.array(sorted(found))
