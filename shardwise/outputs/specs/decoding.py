"""The TensorFlow call that decodes what a bytes feature holds."""

from collections.abc import Mapping
from typing import NamedTuple

from shardwise.outputs.specs.literals import string
from shardwise.records.columns import FeatureId
from shardwise.state.content import IMAGE_FORMATS, Contents, Form
from shardwise.state.decoded import DecodedContents
from shardwise.state.feature import FeatureProfile
from shardwise.summary.schemas.inference import FeatureSchema


class DecodingCall(NamedTuple):
    """`call` has `{}` for the value. It is certain if it works on every value, and otherwise only a hint."""

    call: str
    is_certain: bool
    caveat: str = ""


def raw_decoder(
    feature: FeatureId, contents: DecodedContents, plain: Mapping[FeatureId, FeatureSchema]
) -> DecodingCall | None:
    """For raw buffers of which something is known. `plain` has the features that are parsed under their own names."""
    layout, likely, declared = contents.layout(feature), contents.dtype(feature), contents.declared_dtype(feature)
    if not layout:
        is_certain = bool(declared and declared.is_in_all) and not contents.is_packed(feature)
        return DecodingCall(f"tf.io.decode_raw({{}}, tf.{likely})", is_certain) if likely else None
    dtype, channels = layout.elements(likely)
    axes = [f"features[{string(axis.name)}]".replace("{", "{{").replace("}", "}}") for axis in layout.axes]
    lengths = [plain[axis].fixed_length if axis in plain else None for axis in layout.axes]
    is_whole_shape = len(axes) == 1 and lengths != [1]
    shape = axes[0] if is_whole_shape else f"[{', '.join(axes + [str(channels)] * (channels > 1))}]"
    is_declared = all(lengths) if is_whole_shape else set(lengths) == {1}
    return DecodingCall(
        f"tf.reshape(tf.io.decode_raw({{}}, tf.{dtype}), {shape})",
        is_declared and not layout.has_misfits and (not declared or declared.is_in_all),
        "" if declared else f"tf.{dtype} is a guess: the records say only that it is {layout.describe()}.",
    )


def decoder_for(counts: FeatureProfile) -> DecodingCall | None:
    forms = {form: seen for form, seen in counts.contents.items() if form.format != "empty"}
    has_no_empty = len(forms) == len(counts.contents)
    if any(form.is_unsupported for form in forms) and all(form.format in IMAGE_FORMATS for form in forms):
        return DecodingCall("PIL.Image.open(io.BytesIO({})), in tf.numpy_function", False)
    if len(forms) == 1:
        decoder = _decoder(*next(iter(forms.items())))
        return decoder and DecodingCall(decoder.call, decoder.is_certain and has_no_empty)
    if forms and all(form.format in IMAGE_FORMATS for form in forms):
        is_certain = has_no_empty and all(form.format != "webp" and not form.dtype for form in forms)
        return DecodingCall("tf.io.decode_image({}, channels=3, expand_animations=False)", is_certain)
    return None


def _decoder(form: Form, seen: Contents) -> DecodingCall | None:
    if form.format in ("jpeg", "png", "bmp"):
        channels = image_channels(form, seen)
        wide = ", dtype=tf.uint16" if form.dtype else ""
        if form.format == "bmp" and channels == 1:  # decode_bmp refuses to be asked for one channel.
            return DecodingCall("tf.ensure_shape(tf.io.decode_bmp({}), [None, None, 1])", True)
        return DecodingCall(f"tf.io.decode_{form.format}({{}}, channels={channels}{wide})", True)
    if form.format == "tensor":
        return DecodingCall(f"tf.ensure_shape(tf.io.parse_tensor({{}}, tf.{form.dtype}), {list(seen.shape)})", True)
    if form.format == "wav":
        return DecodingCall("tf.audio.decode_wav({}).audio", form.dtype_code == 16)  # It reads only 16-bit PCM.
    return {
        "gif": DecodingCall("tf.io.decode_gif({})", True),
        "webp": DecodingCall("tf.io.decode_webp({}), from TensorFlow 2.20", False),
        "npy": DecodingCall("np.load(io.BytesIO({})), in tf.numpy_function", False),
        "raw": DecodingCall("tf.io.decode_raw({}, dtype), if you know its dtype", False),
    }.get(form.format)


def image_channels(form: Form, seen: Contents) -> int:
    """Channels that every image can be decoded to. A JPEG with four is CMYK."""
    channels = seen.shape[2]
    if channels == 2:  # TensorFlow cannot be asked for grey and alpha, and RGBA loses nothing of them.
        return 4
    return 3 if not channels or (form.format == "jpeg" and channels != 1) else channels
