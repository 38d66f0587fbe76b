"""The folder of `--state`: for each group, a small index that the launcher reads, and the state that workers read.

Both are named by a hash of the plan and the shards, and are written atomically. So concurrent or killed runs can cause
an extra read, but never a wrong result.
"""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from shardwise import storage
from shardwise.state.incremental.groups import ShardGroup, digest
from shardwise.state.incremental.shard_state import unpack_shard
from shardwise.state.shard import ShardProfile
from shardwise.storage.packing import Packing, UnusableState

_PACKING = Packing("group state", 2)
_FILE = re.compile(r"group-(?P<name>[0-9a-f]{32})\.(?P<kind>json|state)")


class Index(BaseModel):
    format_version: Literal[2] = 2
    fingerprint: str
    keys: tuple[str, ...]
    strings: tuple[frozenset[str] | None, ...]
    selection: str


class GroupState(NamedTuple):
    profiles: list[ShardProfile]
    statistics: dict[int, bytes]  # The packed pieces of their state, by number.


@dataclass(frozen=True)
class StateFolder:
    path: str

    def indexes(self) -> dict[str, Index | None]:
        """By the name of their group. One that is damaged, or of another format version, is None."""
        names = [match["name"] for _, match in self._files() if match["kind"] == "json"]
        with ThreadPoolExecutor(8) as pool:
            return dict(zip(names, pool.map(self._index, names), strict=True))

    def prune(self, kept: Iterable[ShardGroup]) -> None:
        """Remove the files of all other groups. Files of any other name are left alone."""
        names = {group.name for group in kept}
        storage.at(self.path).delete([path for path, match in self._files() if match["name"] not in names])

    def save(self, group: ShardGroup, index: Index, profiles: Sequence[bytes], statistics: dict[int, bytes]) -> None:
        """`profiles` are packed, and in the order of the group's shards."""
        fields = {"name": group.name, "selection": index.selection, "pieces": list(statistics)}
        packed = _PACKING.pack(fields, [*profiles, *statistics.values()])
        storage.write(self._path(group.name, "state"), packed)
        storage.write(self._path(group.name, "json"), index.model_dump_json())

    def load(self, group: ShardGroup) -> GroupState | None:
        """None if it is damaged or has gone."""
        try:
            fields, buffers = _PACKING.unpack(storage.read(self._path(group.name, "state")))
            if (fields["name"], fields["selection"]) != (group.name, group.selection):
                return None
            parts = map(bytes, buffers)
            profiles = [unpack_shard(next(parts), shard) for shard in group.shards]
        except (OSError, UnusableState):
            return None
        return GroupState(profiles, dict(zip(fields["pieces"], parts, strict=True)))

    def _index(self, name: str) -> Index | None:
        try:
            index = Index.model_validate_json(storage.read(self._path(name, "json")))
        except (OSError, ValidationError):
            return None
        return index if digest(index.fingerprint, index.keys) == name else None

    def _path(self, name: str, kind: str) -> str:
        return f"{self.path}/group-{name}.{kind}"

    def _files(self) -> list[tuple[str, re.Match[str]]]:
        paths = (file.path for file in storage.at(self.path).walk(self.path))
        return [(path, match) for path in paths if (match := _FILE.fullmatch(path[len(self.path) + 1 :]))]
