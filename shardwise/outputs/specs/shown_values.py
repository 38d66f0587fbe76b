"""Values as `shardwise head` shows them in JSON: in full, or summarised in angle brackets."""

import base64
import json
import math
from typing import Any

import numpy as np

from shardwise.scanner import native
from shardwise.state.content import Form
from shardwise.state.media import guess_buffer
from shardwise.wording import size

MAX_VALUES = 12
MAX_TEXT = 200


def shortened(shown: list[Any], total: int, noun: str) -> list[Any]:
    return shown if len(shown) == total else [*shown[: MAX_VALUES // 2], f"<{total:,} {noun} in all>"]


def shown_float(value: np.float32 | float) -> float | str:
    """The shortest decimal that is this number. JSON has no NaN or infinity, so those are strings."""
    return float(str(value)) if math.isfinite(value) else json.dumps(float(value))


def shown_bytes(value: memoryview, in_full: bool) -> Any:
    name, dtype, dims = native.identify(value)
    if name in ("text", "empty"):
        text = bytes(value).decode()
        return text if in_full or len(text) <= MAX_TEXT else f"{text[: MAX_TEXT // 2]}<{size(len(value))} in all>"
    if in_full:
        return {"base64": base64.b64encode(value).decode()}
    if name == "raw":
        likely = f", likely {guess} (a guess)" if (guess := guess_buffer(value).dtype) else ""
        return f"<raw {size(len(value))}{likely}: {value[:16].hex()}{'...' if len(value) > 16 else ''}>"
    return f"<{Form(name, dtype, len(dims)).describe(dims, dims)}, {size(len(value))}>"
