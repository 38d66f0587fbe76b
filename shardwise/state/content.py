"""What bytes values hold: text, images, sound, tensors or raw buffers."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from shardwise.records.tally import Tally
from shardwise.wording import size, span

Format = Literal["empty", "text", "raw", "jpeg", "png", "gif", "webp", "bmp", "wav", "tensor", "npy"]

IMAGE_FORMATS = {"jpeg": "JPEG", "png": "PNG", "gif": "GIF", "webp": "WebP", "bmp": "BMP"}

_TENSOR_DTYPES = {
    1: "float32",
    2: "float64",
    3: "int32",
    4: "uint8",
    5: "int16",
    6: "int8",
    7: "string",
    8: "complex64",
    9: "int64",
    10: "bool",
    14: "bfloat16",
    17: "uint16",
    18: "complex128",
    19: "float16",
    22: "uint32",
    23: "uint64",
}
_NPY_DTYPES = {"f": "float", "i": "int", "u": "uint", "c": "complex"}


class Form(NamedTuple):
    """Values of one form can be decoded by one call. The fields are as Content in the scanner's content.h."""

    format: Format
    dtype_code: int
    rank: int

    @property
    def dtype(self) -> str | None:
        """The type of the decoded elements, as TensorFlow names it, for the formats that state one."""
        if self.format == "tensor":
            return _TENSOR_DTYPES[self.dtype_code]
        if self.format == "npy":
            letter, item_size = chr(self.dtype_code >> 16), self.dtype_code & 0xFFFF
            return f"{_NPY_DTYPES[letter]}{8 * item_size}" if letter in _NPY_DTYPES else {"b": "bool"}.get(letter)
        return "uint16" if self.format == "png" and self.dtype_code else None

    @property
    def is_unsupported(self) -> bool:
        """Whether these are images that TensorFlow refuses or misreads, although it has a decoder for their format."""
        return self.format in ("jpeg", "bmp") and bool(self.dtype_code)

    def describe(self, low: Sequence[int], high: Sequence[int]) -> str:
        """A few words on values whose dims lie between these bounds: "JPEG 512x512, 3 ch"."""
        dims = list(map(span, low, high))
        if self.format in IMAGE_FORMATS:
            sizes = " to ".join(dict.fromkeys(f"{bound[1]}x{bound[0]}" for bound in (low, high)))
            note = " (a variant that TensorFlow cannot decode)" if self.is_unsupported else ""
            channels = "CMYK" if self.format == "jpeg" and low[2] == 4 else f"{dims[2]} ch"
            return f"{'16-bit ' if self.dtype else ''}{IMAGE_FORMATS[self.format]} {sizes}, {channels}{note}"
        if self.format == "wav":
            depth = {16: "", 0: "non-PCM "}.get(self.dtype_code, f"{self.dtype_code}-bit ")
            return f"{depth}WAV {dims[2]} Hz, {dims[1]} ch, {dims[0]} frames"
        if self.format in ("tensor", "npy"):
            shape = ", ".join(dim.replace(",", "") for dim in dims)
            return f"{'.npy' if self.format == 'npy' else 'tensor'} {self.dtype or 'of objects or text'} [{shape}]"
        if self.format == "raw":
            return f"raw {dims[0]} B" if low == high else f"raw {size(low[0])} to {size(high[0])}"
        return self.format


class Contents(NamedTuple):
    """The values of one form, and the bounds of their dims."""

    tally: Tally
    low: tuple[int, ...]
    high: tuple[int, ...]

    @staticmethod
    def merge(parts: Sequence["Contents"]) -> "Contents":
        tallies, lows, highs = zip(*parts, strict=True)
        low, high = map(min, zip(*lows, strict=True)), map(max, zip(*highs, strict=True))
        return Contents(Tally.merge(tallies), tuple(low), tuple(high))

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The dims, with None for those that vary."""
        return tuple(low if low == high else None for low, high in zip(self.low, self.high, strict=True))


def describe_contents(contents: Mapping[Form, Contents]) -> str | None:
    """What a bytes feature holds, commonest first."""
    forms = sorted(contents.items(), key=lambda item: (-item[1].tally.total, item[0]))
    words = [form.describe(seen.low, seen.high) for form, seen in forms if form.format != "empty" or len(forms) == 1]
    return "; ".join(words[:3] + ["..."] * (len(words) > 3)) or None
