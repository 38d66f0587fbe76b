"""The keys of a config. docs/configuration.md describes them for users."""

from typing import Annotated, Any, Literal, Self

from pydantic import ByteSize, Field, PositiveInt, ValidationError, ValidatorFunctionWrapHandler, model_validator

from shardwise.config.comparing import DriftSettings, DuplicateSettings
from shardwise.config.rewriting import NormalizeSettings, RewriteSettings
from shardwise.config.rules import UserRule
from shardwise.config.runners import DataflowSettings, FlinkSettings
from shardwise.config.section import Day, OneOrMore, Place, Section, Size, matches
from shardwise.errors import ShardwiseError

Severity = Literal["error", "warning", "info"]
Role = Literal[
    "label", "id", "group", "time", "calendar", "category", "quantity", "text", "tokens", "mask", "vector", "media"
]
_SliceValue = Annotated[str, Field(coerce_numbers_to_str=True)]


class Limits(Section):
    """Bounds on the memory that one file can take. Exceeding one is a `limit-exceeded` finding."""

    record_size: Annotated[Size, Field(gt=0, lt=2**31)] = ByteSize(2**30)  # Protobuf itself stops at 2 GiB.
    feature_names: PositiveInt = 100_000
    nesting: PositiveInt = 100
    decoded_size: Annotated[Size, Field(gt=0)] = ByteSize(2**29)  # Of one image or sound, under `decode`.


class StatisticsSettings(Section):
    """Which statistics are computed, and by which engine."""

    enabled: bool = True
    max_features: PositiveInt = 10_000
    features: OneOrMore[str] | None = None
    weight: str | None = None
    slices: tuple[Annotated[dict[str, OneOrMore[_SliceValue] | None], Field(min_length=1)], ...] = ()
    stock_tfdv: bool = False
    tfdv_options: Any = None  # TFDV's StatsOptions, or its arguments by name. They are checked when TFDV has loaded.

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        if self.stock_tfdv and not self.enabled:
            raise ValueError("--stock-tfdv cannot be used with --no-statistics")
        if self.tfdv_options is not None and self.enabled and not self.stock_tfdv:
            raise ValueError("tfdv_options apply only with --stock-tfdv, or `stock_tfdv: true`")
        return self

    def allows(self, feature: tuple[str, bool]) -> bool:
        return self.features is None or matches(feature[0], self.features)


class CheckSettings(Section):
    """Changes to what one finding code reports."""

    severity: Severity | Literal["off"] | None = None
    ignore: OneOrMore[str] = ()


class DeclaredPair(Section):
    """A feature of values, and the one feature that holds its row lengths, row splits or indices."""

    values: str
    row_lengths: str | None = None
    row_splits: str | None = None
    indices: str | None = None

    @property
    def positions(self) -> tuple[str, Literal["row_lengths", "row_splits", "indices"]]:
        roles: tuple[Literal["row_lengths", "row_splits", "indices"], ...] = ("row_lengths", "row_splits", "indices")
        given = [(name, role) for role in roles if (name := getattr(self, role)) is not None]
        if len(given) != 1:
            raise ValueError("give one of row_lengths, row_splits and indices")
        return given[0]

    @model_validator(mode="after")
    def _has_two_features(self) -> Self:
        if self.positions[0] == self.values:
            raise ValueError("a feature cannot be paired with itself")
        return self


class StructureSettings(Section):
    """Overrides for which features are parts of one ragged or sparse tensor.

    By default that is inferred from the data.
    """

    pairs: tuple[DeclaredPair, ...] = ()
    forbid: OneOrMore[str] = ()


class QuerySettings(Section):
    """How `query` runs and prints."""

    format: Literal["table", "csv", "jsonl"] = "table"
    memory: Annotated[Size, Field(gt=0)] = ByteSize(500_000_000)  # DuckDB's, beyond which it spills to disk.


class Config(Section):
    """All the settings of a pipeline. Each command reads the keys that concern it.

    A bad key or value raises ShardwiseError.
    """

    format_version: Annotated[int, Field(ge=1, le=1)] = 1
    inputs: OneOrMore[str] = ()
    splits: dict[str, OneOrMore[str]] = Field(default_factory=dict)
    find_splits: bool | None = None  # By default, where names divide the files.
    out: Place | None = None
    scratch: Place | None = None  # For `diff`, which has no `out`.

    runner: Literal["direct", "dataflow", "flink"] = "direct"
    workers: PositiveInt | None = None
    wait: bool = True
    dataflow: DataflowSettings = DataflowSettings()
    flink: FlinkSettings = FlinkSettings()
    beam_args: OneOrMore[str] = ()
    requester_pays: bool = False
    billing_project: str | None = None
    limits: Limits = Limits()

    schema_file: Place | None = Field(default=None, alias="schema")  # BaseModel has an attribute of that name.
    schema_text: str | None = Field(default=None, repr=False)  # Where a proto that is passed as `schema` is kept.
    spec: Place | None = None  # FILE.py, or FILE.py:NAME.
    label_map: Place | None = None
    decode: bool = False  # Whether to decode every image and sound in full.
    label: OneOrMore[str] = ()
    group: OneOrMore[str] = ()  # What names a patient, user or speaker.
    roles: dict[str, Role] = Field(default_factory=dict)  # By name or pattern. `label` and `group` come first.
    structure: StructureSettings = StructureSettings()
    variable_length: Literal["ragged", "varlen"] = "ragged"

    any_message: bool = False
    descriptor_set: Place | None = None
    message: str | None = None
    save: Place | None = None  # For `head`.
    query: QuerySettings = QuerySettings()

    fail_on: Literal["error", "warning", "never"] = "error"
    rules: dict[str, UserRule] = Field(default_factory=dict)
    statistics: StatisticsSettings = StatisticsSettings()
    checks: dict[str, CheckSettings] = Field(default_factory=dict)
    baseline: Place | None = None
    allow_missing_baseline: bool = False
    history: Place | None = None
    as_of: Day | None = None  # By default, today.
    replace_night: bool = False  # Even if the night of that date seems to be of another table.
    state: Place | None = None
    drift: DriftSettings = DriftSettings()
    duplicates: DuplicateSettings = DuplicateSettings()
    samples: bool = True  # Whether the report may show values from the data.
    junit: Place | None = None

    rewrite: RewriteSettings = RewriteSettings()
    normalize: NormalizeSettings = NormalizeSettings()

    @model_validator(mode="after")
    def _has_a_use_for_its_seed(self) -> Self:
        if self.rewrite.seed is not None and not self.rewrite.shuffle and self.normalize.sample is None:
            raise ValueError("rewrite: --seed needs --shuffle or --sample")
        return self

    @model_validator(mode="before")
    @classmethod
    def _take_schema_proto(cls, given: Any) -> Any:
        """As text, so that the config stays a plain value that later edits of the proto do not reach."""
        for key in ("schema", "schema_file") if isinstance(given, dict) else ():
            if hasattr(proto := given.get(key), "DESCRIPTOR"):
                from google.protobuf import text_format

                if proto.DESCRIPTOR.full_name != "tensorflow.metadata.v0.Schema":
                    raise ValueError(f"schema: give a path or a Schema proto, not a {proto.DESCRIPTOR.name}")
                given = {**given, key: None, "schema_text": text_format.MessageToString(proto)}
        return given

    @model_validator(mode="after")
    def _gives_one_role_each(self) -> Self:
        for name in sorted({*self.label} & {*self.group}):
            raise ValueError(f"{name!r} cannot be both the label and the group")
        return self

    @model_validator(mode="after")
    def _has_one_schema(self) -> Self:
        if self.schema_file and self.schema_text is not None:
            raise ValueError("give `schema` or `schema_text`, and not both")
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _complain_plainly(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError as error:
            raise ShardwiseError(_complaint(error)) from None

    @property
    def has_schema(self) -> bool:
        return bool(self.schema_file) or self.schema_text is not None

    @property
    def as_ragged(self) -> bool:
        return self.variable_length == "ragged"


def _complaint(error: ValidationError) -> str:
    problem = error.errors()[0]
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] in ("model_type", "dict_type"):
        reason = "Input should be a set of `key: value` lines"
    if problem["type"] not in ("value_error", "missing"):
        reason += f", not {problem['input']!r}"
    key = ".".join(part for part in map(str, problem["loc"]) if "[" not in part)
    return f"{key}: {reason}" if key else reason
