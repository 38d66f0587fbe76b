"""A rewrite's output folder and its folder of rejects, each of which goes from one whole state to the next."""

import posixpath
import re
import uuid
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.outputs.stored import rejects
from shardwise.outputs.stored.manifest import Manifest, load_manifest
from shardwise.rewriting.drafts import WrittenFile
from shardwise.rewriting.layouts import OUTPUT_PATHS, REJECTS, REJECTS_PATHS
from shardwise.storage.journal import Journal, replace_files
from shardwise.storage.nesting import is_inside
from shardwise.storage.workspace import Workspace
from shardwise.wording import listed, storable


@dataclass(frozen=True)
class _ReplacedFolder(Workspace):
    """Everything is written under `scratch` first, and then replaces the earlier output as a whole."""

    may_overwrite: bool = True

    flag: ClassVar[str]
    marker: ClassVar[str]  # The file that is written last, and lists the others.
    names: ClassVar[re.Pattern[str]]  # Of whatever any rewrite might write here.
    typical_name: ClassVar[str]

    def check(self, listing: Listing, also_read: Iterable[str]) -> None:
        """Raises ShardwiseError if a rewrite would write among its inputs, or over a file that is not a rewrite's."""
        files, present = storage.at(self.path), self._sizes()
        there = {files.identity(f"{self.path}/{name}"): name for name in present}
        shards = (shard.path for shard in listing.shards)
        clashes = [path for path in shards if there and storage.at(path).identity(path) in there]
        clashes += [path for path in also_read if self.names.fullmatch(there.get(storage.at(path).identity(path), ""))]
        if clashes:
            raise ShardwiseError(f"{self.path} holds the input {clashes[0]}. A rewrite never writes over its input.")
        if listing.would_list(f"{self.path}/{self.typical_name}"):
            raise ShardwiseError(
                f"{self.path} is inside the input, whose next reader would get each record twice."
                f" Choose another {self.flag}."
            )
        self._replaceable(present)

    def _listed(self) -> list[str]:
        """The files that the marker lists."""
        raise NotImplementedError

    def _replace(
        self, written: Sequence[WrittenFile], texts: Mapping[str, str], before_marker: Callable[[], None] | None = None
    ) -> None:
        """Put the new files in place, or raise and leave the old ones. It is safe to run twice, even at once."""
        drafts = {shard.path: self._name(shard.draft) for shard in written}
        with self.committing() as lock:
            sizes = self._sizes()
            lost = [shard.path for shard in written if sizes.get(drafts[shard.path]) != shard.size]
            may_be_done = (lost or not written) and self.marker in sizes
            if may_be_done and storage.read(f"{self.path}/{self.marker}") == texts[self.marker].encode():
                self.finish()
                return
            if lost:
                raise ShardwiseError(
                    f"The scratch files for {listed(lost)} have gone from {self.path}, so nothing was replaced."
                    " Did another run take the folder over?"
                )
            old = self._replaceable(sizes)
            attempt = self._name(f"{self.scratch}/{uuid.uuid4().hex}")
            for name, text in texts.items():
                drafts[name] = f"{attempt}/new/{name}"
                storage.write(f"{self.path}/{drafts[name]}", text)
            replace_files(self.path, old, drafts, self.marker, f"{attempt}/old", lock.confirm, before_marker)
            self.finish()

    def _name(self, path: str) -> str:
        return path[len(self.path) + 1 :]

    def _sizes(self) -> dict[str, int]:
        return {self._name(file.path): file.size for file in storage.at(self.path).walk(self.path)}

    def _replaceable(self, present: Collection[str]) -> list[str]:
        """The files that earlier rewrites left. Raises ShardwiseError if they must stay, or others are in the way."""
        outputs = sorted(filter(self.names.fullmatch, present))
        journal = Journal.read(self.path)
        own = {self.marker, *self._listed()} if self.marker in present else set()
        has_output = self.marker in present
        if journal:
            own.update(outputs if journal.paths is None else journal.paths)
            has_output |= journal.paths is None or self.marker in journal.old
        if foreign := [name for name in outputs if name not in own]:
            raise ShardwiseError(
                f"{self.path} has {listed(foreign)}, which no rewrite wrote. Choose another {self.flag}."
            )
        if has_output and not self.may_overwrite:
            raise ShardwiseError(f"{self.path} holds an earlier rewrite. Add --overwrite to replace it.")
        return outputs


class RewriteFolder(_ReplacedFolder):
    flag = "--out"
    marker = "manifest.json"
    names = OUTPUT_PATHS
    typical_name = "Split-all/part-00000-of-00001.tfrecord"

    def commit(
        self,
        written: Sequence[WrittenFile],
        texts: Mapping[str, str],
        manifest: Manifest,
        before_manifest: Callable[[], None] | None = None,
    ) -> None:
        """If `before_manifest` raises, the earlier output is put back."""
        self._replace(written, {**texts, self.marker: manifest.model_dump_json(indent=1)}, before_manifest)

    def _listed(self) -> list[str]:
        return load_manifest(self.path).paths


class RejectsFolder(_ReplacedFolder):
    flag = "--rejects"
    marker = rejects.NAME
    names = REJECTS_PATHS
    typical_name = "records-00000-of-00001.tfrecord"

    def check_apart(self, output: RewriteFolder) -> None:
        """Raises ShardwiseError if this is the output folder or is inside it, where rejects would be read as data."""
        if is_inside(self.path, output.path):
            raise ShardwiseError(
                f"--rejects {self.path} is inside --out. Choose a folder outside it, or leave the flag out"
                f" to get {posixpath.join(output.path, REJECTS)}."
            )

    def commit(self, written: Sequence[WrittenFile], manifest: Manifest, output: RewriteFolder) -> None:
        written = [file._replace(path=file.path.removeprefix(REJECTS)) for file in written]
        files = sorted(file.path for file in written)
        index = rejects.RejectsIndex(
            output=storable(output.path), run=self.run, records=manifest.records_rejected, files=files
        )
        self._replace(written, {self.marker: index.model_dump_json(indent=1)})

    def _listed(self) -> list[str]:
        return rejects.load_index(self.path).files
