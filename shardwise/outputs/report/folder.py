"""The files of an audit's output folder."""

import json
import re
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.outputs.report.fix_config import HEADER
from shardwise.storage.journal import Journal, replace_files
from shardwise.storage.locks import Lock
from shardwise.storage.workspace import Workspace
from shardwise.wording import listed

_RESULTS = (
    r"report\.json|report\.html|fix\.yaml|shards\.jsonl|feature_spec\.py|"
    r"(schema/|normalized_|updated_)schema\.pbtxt|"
    r"statistics/Split-[^/]+/FeatureStats\.pb|anomalies/Split-[^/]+/SchemaDiff\.pb"
)
_DRAFTS = r"((schema|(statistics|anomalies)/Split-[^/]+)/)?\.shardwise-\w+"
_SHARD_LINE = re.compile(rb'\{"format_version":\d+,"path":".*?","split":".*?","bytes":\d+,"compression":')


@dataclass(frozen=True)
class AuditFolder(Workspace):
    @property
    def report(self) -> str:
        return f"{self.path}/report.json"

    @property
    def html(self) -> str:
        return f"{self.path}/report.html"

    @property
    def shards(self) -> str:
        return f"{self.path}/shards.jsonl"

    @property
    def schema(self) -> str:
        return f"{self.path}/schema/schema.pbtxt"

    @property
    def normalized_schema(self) -> str:
        return f"{self.path}/normalized_schema.pbtxt"

    @property
    def updated_schema(self) -> str:
        return f"{self.path}/updated_schema.pbtxt"

    @property
    def feature_spec(self) -> str:
        return f"{self.path}/feature_spec.py"

    @property
    def fix(self) -> str:
        return f"{self.path}/fix.yaml"

    def statistics(self, split: str) -> str:
        return f"{self.path}/statistics/Split-{split}/FeatureStats.pb"

    def anomalies(self, split: str) -> str:
        return f"{self.path}/anomalies/Split-{split}/SchemaDiff.pb"

    def check(self, read: Iterable[str]) -> None:
        """Raises ShardwiseError if an audit would replace a file that it reads, or one that no audit wrote."""
        files, found = storage.at(self.path), self._find(_RESULTS)
        there = set(map(files.identity, found))
        if replaced := [path for path in read if there and storage.at(path).identity(path) in there]:
            raise ShardwiseError(
                f"The audit would replace its own input {replaced[0]}. Copy it out, or choose another --out."
            )
        if (journal := Journal.read(self.path)) is None:  # Otherwise, what vouches for the files may be set aside.
            self._refuse_foreign(found)
        elif not journal.is_of_audit:
            raise ShardwiseError(f"{self.path} holds an unfinished rewrite. Run that again, or choose another --out.")

    def clear(self) -> None:
        """Remove an earlier audit's files and no others."""
        self._remove(self._find(f"{_RESULTS}|{_DRAFTS}"))

    def holds(self, report: str) -> bool:
        """Whether the folder's audit is the one with this report."""
        return bool(storage.at(self.path).stat(self.report)) and storage.read(self.report) == report.encode()

    def drafts(self) -> "AuditFolder":
        """A new scratch folder, in which to write the files of an audit."""
        return AuditFolder(f"{self.scratch}/{uuid.uuid4().hex}")

    def replace_with(self, drafts: "AuditFolder", lock: Lock, before_report: Callable[[], None] | None) -> None:
        """Put the drafts in place, or raise and leave the earlier audit. The caller is `committing`."""
        self._refuse_foreign(self._find(_RESULTS))  # A user's own pipeline has not called `check`.
        old = list(map(self._name, self._find(f"{_RESULTS}|{_DRAFTS}")))
        new = {drafts._name(path): self._name(path) for path in drafts._find(_RESULTS)}
        aside = f"{self._name(drafts.path)}/old"
        replace_files(self.path, old, new, self._name(self.report), aside, lock.confirm, before_report)

    def _name(self, path: str) -> str:
        return path[len(self.path) + 1 :]

    def _refuse_foreign(self, found: list[str]) -> None:
        """Other tools use the same names, so content decides. shards.jsonl vouches for the rest: unlike a report,
        people do not copy it into a project.
        """
        if self.shards in found and _lists_shards(self.shards):
            foreign = [self.report] if self.report in found and _is_other_json(self.report) else []
            foreign += (
                [self.fix] if self.fix in found and not storage.read(self.fix).startswith(HEADER.encode()) else []
            )
        else:
            foreign = found
        if foreign:
            names = listed(list(map(self._name, foreign)))
            raise ShardwiseError(
                f"{self.path} has {names}, which no audit wrote. Choose another --out."
                " If an audit did, and its shards.jsonl has gone, remove its files first."
            )

    def _find(self, pattern: str) -> list[str]:
        paths = (file.path for file in storage.at(self.path).walk(self.path))
        return sorted(path for path in paths if re.fullmatch(pattern, self._name(path)))

    def _remove(self, paths: list[str]) -> None:
        """The report goes first, since it marks the output as complete. shards.jsonl goes last."""
        files = storage.at(self.path)
        files.delete(path for path in paths if path == self.report)
        files.delete(path for path in paths if path not in (self.report, self.shards))
        files.delete(path for path in paths if path == self.shards)
        for folder in {path.rpartition("/")[0] for path in paths} - {self.path}:
            files.prune(folder)


def _lists_shards(path: str) -> bool:
    with storage.at(path).open(path) as file:
        return _SHARD_LINE.match(file.read(1 << 16)) is not None


def _is_other_json(path: str) -> bool:
    """Whether another tool has written over an audit's report. One that is merely damaged may be replaced."""
    try:
        content = json.loads(storage.read(path))
    except ValueError:
        return False
    return not (isinstance(content, dict) and "shardwise_version" in content)
