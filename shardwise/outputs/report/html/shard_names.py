"""Short names for the map's rows, which keep the parts in which the shards' names differ."""

import re
from collections.abc import Sequence

from shardwise.outputs.report.html.text import shown

SHORT = 40

_RANDOM_ID = re.compile(r"([0-9a-f]{8})(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,})")
_PARTS = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[^/._-]+|.", re.DOTALL)


def short_names(names: Sequence[str]) -> list[str]:
    """Long names lose the folders and the ending that all share, and the rest of each id after its first digits."""
    if max(map(len, names), default=0) <= SHORT:
        return list(map(shown, names))
    kept = _without_shared_ending(_without_shared_folders(names)) if len(names) > 1 else names
    briefer = [_RANDOM_ID.sub(r"\1…", name).replace("……", "…") for name in kept]
    return list(map(shown, briefer if len(set(briefer)) == len(set(kept)) else kept))


def _without_shared_folders(names: Sequence[str]) -> list[str]:
    parts = [name.split("/") for name in names]
    shared = _shared([each[:-1] for each in parts])
    return ["/".join(["…"] * bool(shared) + each[shared:]) for each in parts]


def _without_shared_ending(names: Sequence[str]) -> list[str]:
    parts = [_PARTS.findall(name) for name in names]
    shared = _shared([each[:0:-1] for each in parts])
    return ["".join(each[: len(each) - shared]) + "…" * bool(shared) for each in parts]


def _shared(lists: Sequence[Sequence[str]]) -> int:
    """How many items they all start with."""
    return [*(len(set(items)) == 1 for items in zip(*lists, strict=False)), False].index(False)
