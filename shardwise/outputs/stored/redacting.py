"""Takes personal data out of finished JSON and HTML. It gets there by features' names, by paths, and by settings."""

import re
from collections.abc import Iterable

from shardwise.personal import redacted
from shardwise.wording import storable

_NEVER_SPANNED = (r"\\u[0-9a-f]{4}", r"\\.", '"')  # JSON's escapes, and the ends of its strings.


def redacted_document(text: str, given_paths: Iterable[str]) -> str:
    """The paths that the user gave stay whole, since commands and later runs need them."""
    if redacted(text) == text:
        return text
    folders = {folder for path in given_paths for folder in storable(path).split("/")}
    kept = sorted((folder for folder in folders if redacted(f"{folder}/") != f"{folder}/"), key=len, reverse=True)
    parts = re.split(f"({'|'.join([*map(re.escape, kept), *_NEVER_SPANNED])})", text)
    parts[::2] = map(redacted, parts[::2])
    return "".join(parts)
