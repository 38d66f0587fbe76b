"""report.json. docs/outputs.md describes it for users."""

import datetime
import json
import os
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, PrivateAttr, ValidationError

from shardwise import storage
from shardwise.config.settings import Role
from shardwise.errors import ShardwiseError
from shardwise.outputs.stored.classes import ReportedClasses
from shardwise.outputs.stored.finding import Example, Finding
from shardwise.outputs.stored.model import Stored
from shardwise.outputs.stored.notebook import Origin, framed, summary
from shardwise.records.columns import Kind
from shardwise.records.compression import Compression
from shardwise.records.decoder import RecordType
from shardwise.wording import command_line, percent, span


class Missing(Stored):
    """The three spellings of "no value". For a feature list, `no_kind` and `empty` are about its steps."""

    no_key: int
    no_kind: int
    empty: int


class Coverage(Stored):
    """The records that a feature's statistics describe: those in which it has this kind."""

    kind: Kind
    records: int


class ReportedTokens(Stored):
    """A token sequence. Its lengths leave out the padding, and `full_records` have the most that a record can hold."""

    pad_id: int | None  # Unless it is not padded, or `samples` is off.
    padded_side: Literal["left", "right"] | None
    padding_share: float
    min_length: int
    median_length: int
    p99_length: int
    max_length: int
    is_packed: bool  # If so, full records are not truncated ones.
    full_records: int
    full_examples: list[Example]

    @property
    def in_words(self) -> str:
        median = f", median {self.median_length:,}" if self.min_length < self.max_length else ""
        padding = f"; {percent(self.padding_share)} padding" if self.padded_side else ""
        return f"{span(self.min_length, self.max_length)} tokens{median}{padding}"


class ReportedFeature(Stored):
    """`present` and the lengths count records in which the feature has a kind. `fixed_length` is a dense reader's."""

    kinds: dict[Kind, int]
    present: int
    min_length: int
    max_length: int
    fixed_length: int | None
    missing: Missing
    content: str | None = None
    role: Role | None = None  # Releases before 0.3.0 wrote none.
    role_is_given: bool = False  # By the user. Otherwise it is a guess.
    min_value: float | None = None  # Of the finite numbers, unless `samples` is off.
    max_value: float | None = None
    statistics: Coverage | None = None
    tokens: ReportedTokens | None = None

    @property
    def role_in_words(self) -> str:
        return f"{self.role} (given)" if self.role_is_given else self.role or ""

    @property
    def has_class_ids(self) -> bool:
        """Whether its numbers only name classes, so that their median or mean says nothing."""
        return self.role in ("label", "category") and list(self.kinds) == ["int64"]


class ReportedFeatureList(ReportedFeature):
    """`present` and the steps count records that have the key. Lengths are values a step."""

    min_steps: int
    max_steps: int


class ReportedSplit(Stored):
    records: int
    shard_count: int
    features: dict[str, ReportedFeature]
    feature_lists: dict[str, ReportedFeatureList]


class SkippedFile(Stored):
    path: str
    reason: str


class NotCompared(Stored):
    """What a check that ran left out in one split, for one reason. If it names nothing, that is the whole split."""

    code: str
    split: str
    reason: str
    features: tuple[str, ...] = ()
    feature_lists: tuple[str, ...] = ()
    shards: tuple[str, ...] = ()


class PayloadBytes(Stored):
    """The sizes of the records, uncompressed and without their framing."""

    least: int
    greatest: int
    total: int


class HistorySummary(Stored):
    """`nights` counts the earlier nights that this one was judged against. `is_learnt` is false if it failed."""

    folder: str
    date: datetime.date
    nights: int
    is_learning: bool
    is_learnt: bool


class ReportedIdentity(Stored):
    """The features by which records were matched, as far as the first records show, and those that were left out."""

    features: list[str]
    left_out: list[str]
    sampled: float  # The share of the records that were compared.


class SafeFix(Stored):
    """The command that applies fix.yaml, and a free folder for its output."""

    command: Literal["normalize", "reshard"]
    out: str

    def line(self, config: str = "fix.yaml") -> str:
        return command_line(self.command, "--config", config, "--out", self.out)


class Report(ReportedSplit):
    """The result of an audit."""

    format_version: Literal[1] = 1
    shardwise_version: str
    record_type: RecordType
    any_message: bool = False  # If so, `records` are all the sound ones, and none was decoded.
    payload_bytes: PayloadBytes | None = None  # Only with `any_message`.
    other_records: int
    bytes: int
    compressions: dict[Compression, int] = Field(default_factory=dict)  # The shards of Examples that have each.
    shards_read: int | None = None  # Release 0.1.0 wrote neither.
    shards_reused: int = 0  # From --state.
    root: str
    splits: dict[str, ReportedSplit]
    findings: list[Finding]
    skipped_files: list[SkippedFile]
    skipped_checks: dict[str, str]
    notes: list[str]
    not_compared: list[NotCompared] = Field(default_factory=list)
    not_checked: list[str] = Field(default_factory=list)  # The last two in a few words, with the flags that would help.
    safe_fix: SafeFix | None = None  # If fix.yaml has a safe step, and no damage would stop it.
    schema_updates: list[str] = Field(default_factory=list)
    history: HistorySummary | None = None
    identity: ReportedIdentity | None = None  # If repeats and leaks were looked for.
    class_tables: list[ReportedClasses] = Field(default_factory=list)

    _origin: Origin = PrivateAttr(default_factory=Origin)

    def _repr_html_(self) -> str:
        """How a notebook shows it: as its report.html, or once that is gone or replaced, as a list of its findings."""
        if folder := self._origin.folder:
            with suppress(ShardwiseError, OSError):
                if load_report(folder) == self:
                    return framed(storage.read(f"{folder}/report.html").decode(), folder)
        return summary(self.records, self.shard_count, self.findings)

    @property
    def fix_command(self) -> str | None:
        """The command that applies every safe fix. It is not stored, so that a report does not depend on its folder."""
        folder = self._origin.folder
        return self.safe_fix.line(f"{folder}/fix.yaml" if folder else "fix.yaml") if self.safe_fix else None

    def fails(self, fail_on: Literal["error", "warning", "never"] = "error") -> bool:
        """Whether any finding is at or above this severity."""
        return fail_on != "never" and any(finding.is_at_least(fail_on) for finding in self.findings)


def json_schema() -> dict[str, Any]:
    """What docs/report.schema.json holds."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Report.model_json_schema(mode="serialization")}


def load_report(folder: str | os.PathLike[str]) -> Report:
    """The report of the finished audit in this folder."""
    path = f"{storage.absolute(folder)}/report.json"
    try:
        report = Report.model_validate_json(storage.read_given(path, "report"))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise ShardwiseError(f"{path} is not a report that this version reads: {where} {problem['msg']}") from None
    report._origin = Origin(storage.absolute(folder))
    return report


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=1))
