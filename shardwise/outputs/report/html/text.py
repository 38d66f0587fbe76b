"""Users' names, values and paths, as the page shows them. The template and the script do the escaping."""

import datetime
import json
import shlex

import numpy as np

from shardwise import thresholds
from shardwise.outputs.stored.finding import Finding
from shardwise.records.columns import FeatureId
from shardwise.wording import number, printable, storable

MAX_NAME = 200

_JSON = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)


def shown(text: str, most: int = MAX_NAME) -> str:
    """Made printable. Long text loses its middle, since names tend to differ at their ends."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) :]}"


def exactly(value: float) -> str:
    """An integer in full, or a float32 in the fewest digits that tell it from every other."""
    return number(value if isinstance(value, int) else float(str(np.float32(value))), digits=9)


def as_time(value: float, usual: float) -> str | None:
    """A Unix time in UTC, if it is one. It is read in the unit of a usual one, so one in another unit is not."""
    first, last = thresholds.NAMED_UNIX_TIMES
    for unit in (1, 1e3, 1e6, 1e9):
        if first <= usual / unit <= last and first <= value / unit <= last:
            return f"{datetime.datetime.fromtimestamp(value / unit, datetime.UTC):%Y-%m-%d %H:%M}"
    return None


def script_safe(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return _JSON.encode(value).replace("<", "\\u003c")


def shell_word(text: str) -> str:
    """One word of a shell command. What cannot be printed takes the $'...' quotes of bash and zsh."""
    if text.isprintable():
        return shlex.quote(text)
    raw = text.encode(errors="surrogateescape")
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\!" else f"\\x{byte:02x}" for byte in raw)
    return f"$'{''.join(escaped)}'"


def as_stored(feature: FeatureId) -> FeatureId:
    """The feature as a report and its findings name it."""
    return feature if feature.name.isascii() else FeatureId(storable(feature.name), feature.is_list)


def features_of(finding: Finding) -> list[FeatureId]:
    return [*map(FeatureId, finding.features), *(FeatureId(name, True) for name in finding.feature_lists)]
