"""A rewrite's output folder, which goes from one whole state to the next."""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.rewriting.drafts import WrittenFile
from shardwise.rewriting.layouts import OUTPUT_PATHS
from shardwise.storage.journal import Journal, replace_files
from shardwise.storage.workspace import Workspace
from shardwise.stored.manifest import Manifest, load_manifest
from shardwise.wording import listed

_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class RewriteFolder(Workspace):
    """Everything is written under `scratch` first, and then replaces the earlier output as a whole."""

    may_overwrite: bool = True

    def check(self, listing: Listing, also_read: Iterable[str]) -> None:
        """Raises ShardwiseError if a rewrite would write among its inputs, or over a file that is not a rewrite's."""
        files, present = storage.at(self.path), self._sizes()
        there = {files.identity(f"{self.path}/{name}"): name for name in present}
        shards = (shard.path for shard in listing.shards)
        clashes = [path for path in shards if there and storage.at(path).identity(path) in there]
        clashes += [
            path for path in also_read if OUTPUT_PATHS.fullmatch(there.get(storage.at(path).identity(path), ""))
        ]
        if clashes:
            raise ShardwiseError(f"{self.path} holds the input {clashes[0]}. A rewrite never writes over its input.")
        if listing.would_list(f"{self.path}/Split-all/part-00000-of-00001.tfrecord"):
            raise ShardwiseError(
                f"{self.path} is inside the input, whose next reader would get each record twice. Choose another --out."
            )
        self._replaceable(present)

    def commit(self, written: Sequence[WrittenFile], texts: Mapping[str, str], manifest: Manifest) -> None:
        """Put the new output in place, or raise and leave the old one. It is safe to run twice, even at once."""
        texts = {**texts, _MANIFEST: manifest.model_dump_json(indent=1)}
        drafts = {shard.path: self._name(shard.draft) for shard in written}
        with self.committing() as lock:
            sizes = self._sizes()
            if lost := [shard.path for shard in written if sizes.get(drafts[shard.path]) != shard.size]:
                if _MANIFEST in sizes and load_manifest(self.path) == manifest:
                    self.finish()
                    return
                raise ShardwiseError(
                    f"The scratch files for {listed(lost)} have gone from {self.path}, so nothing was replaced."
                    " Did another run take the folder over?"
                )
            old = self._replaceable(sizes)
            attempt = self._name(f"{self.scratch}/{uuid.uuid4().hex}")
            for name, text in texts.items():
                drafts[name] = f"{attempt}/new/{name}"
                storage.write(f"{self.path}/{drafts[name]}", text)
            replace_files(self.path, old, drafts, _MANIFEST, f"{attempt}/old", lock.confirm)
            self.finish()

    def _name(self, path: str) -> str:
        return path[len(self.path) + 1 :]

    def _sizes(self) -> dict[str, int]:
        return {self._name(file.path): file.size for file in storage.at(self.path).walk(self.path)}

    def _replaceable(self, present: Collection[str]) -> list[str]:
        """The files that earlier rewrites left. Raises ShardwiseError if they must stay, or others are in the way."""
        outputs = sorted(filter(OUTPUT_PATHS.fullmatch, present))
        journal = Journal.read(self.path)
        own = {_MANIFEST, *load_manifest(self.path).paths} if _MANIFEST in present else set()
        has_output = _MANIFEST in present
        if journal:
            own.update(outputs if journal.paths is None else journal.paths)
            has_output |= journal.paths is None or _MANIFEST in journal.old
        if foreign := [name for name in outputs if name not in own]:
            raise ShardwiseError(f"{self.path} has {listed(foreign)}, which no rewrite wrote. Choose another --out.")
        if has_output and not self.may_overwrite:
            raise ShardwiseError(f"{self.path} holds an earlier rewrite. Add --overwrite to replace it.")
        return outputs
