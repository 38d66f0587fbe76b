"""The config's keys for `normalize` and `reshard`. docs/rewriting.md describes them for users."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from shardwise.config.section import OneOrMore, Place, Section, Size

FillValue = str | int | float  # YAML gives text, which is read as the feature's kind.
OutputFormat = Literal["tfrecord", "array-record", "parquet", "jsonl"]
Rejection = Literal["absent", "empty", "non_finite"]

_ANY_CASE = BeforeValidator(lambda value: str(value).lower())  # TensorFlow spells it GZIP.
_FORMATS_OF_LAYOUT = {"tfx": [None, "tfrecord"], "tfds": [None, "tfrecord", "array-record"]}
_COMPRESSIONS_OF_FORMAT: dict[OutputFormat | None, list[str | None]] = {
    "parquet": [None, "none", "gzip"],
    "jsonl": [None, "none", "gzip"],
    "array-record": [None, "none"],
}


class FeatureRule(Section):
    """What to do with one feature. With `rename`, the other keys apply to the feature of the new name."""

    rename: str | None = None
    drop: bool = False
    cast: Literal["int64", "float", "bytes"] | None = None
    lossy: bool = False
    respell: bool = False
    fill: OneOrMore[FillValue] | None = None
    fill_nulls: FillValue | None = None  # For the nulls inside a table's lists.
    length: PositiveInt | None = None
    pad: FillValue | None = None
    truncate: bool = False
    keep_length_as: str | None = None
    reject: OneOrMore[Rejection] = ()

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.drop and self.model_fields_set != {"drop"}:
            raise ValueError("a feature that is dropped takes no other key")
        if self.fill is not None and "absent" in self.reject:
            raise ValueError("an absent value cannot be both filled and rejected")
        return self


class NormalizeSettings(Section):
    rules: dict[str, FeatureRule] = Field(default_factory=dict)
    list_rules: dict[str, FeatureRule] = Field(default_factory=dict)
    reject: OneOrMore[str] = ()  # Finding codes, alone or as CODE:FEATURE, and names of the config's `rules`.
    where: str | None = None
    keep: OneOrMore[str] = ()
    sample: Annotated[float, Field(gt=0, le=1)] | None = None
    only_listed: bool = False  # Whether to change only the features that have a rule, and to only check a schema.
    drop_stray_fields: bool = False
    dry_run: bool = False

    @property
    def respells(self) -> bool:
        return any(rule.respell for rules in (self.rules, self.list_rules) for rule in rules.values())

    @property
    def needs_checks(self) -> bool:
        """Whether the input must be audited before the rewrite can be planned."""
        return bool(self.reject) or self.respells


class RewriteSettings(Section):
    to: OutputFormat | None = None  # Only `convert` reads it.
    shards: PositiveInt | None = None
    shard_size: Annotated[Size, Field(gt=0)] | None = None
    compression: Annotated[Literal["none", "gzip", "zlib"], _ANY_CASE] | None = None
    layout: Literal["plain", "tfx", "tfds"] = "plain"
    dataset_name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")] | None = None
    index: bool = False
    shuffle: bool = False
    seed: Annotated[NonNegativeInt, Field(lt=2**64)] | None = None
    split: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)
    split_key: str | None = None
    stratify: str | None = None
    dedupe: bool = False
    skip_damaged: bool = False
    max_reject_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    rejects: Place | None = None  # By default, rejects/ in the output.
    overwrite: bool = False

    @field_validator("split", mode="before")
    @classmethod
    def _read_flag(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        parts = [part.partition("=") for part in given.split(",") if part.strip()]
        shares = {name.strip(): share.strip() for name, _, share in parts}
        if not all(shares.values()) or len(shares) < len(parts):
            raise ValueError(f"give each split once, as in train=0.9,eval=0.1, not {given!r}")
        return shares

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        needed = {"tfx": "gzip", "tfds": "none"}.get(self.layout, self.compression)
        if self.shards and self.shard_size:
            raise ValueError("give --shards or --shard-size, not both")
        if self.compression not in (None, needed):
            raise ValueError(f"the {self.layout} layout's compression is {needed}, not {self.compression}")
        if self.to not in _FORMATS_OF_LAYOUT.get(self.layout, [self.to]):
            raise ValueError(f"the {self.layout} layout cannot hold {self.to}")
        if self.compression not in _COMPRESSIONS_OF_FORMAT.get(self.to, [self.compression]):
            raise ValueError(f"{self.to} cannot be written with {self.compression}")
        if self.index and self.to not in (None, "tfrecord"):
            raise ValueError(f"--index is for TFRecord files, and {self.to} needs none")
        if self.index and needed not in (None, "none"):
            source = "the tfx layout" if self.layout == "tfx" else "--compression"
            raise ValueError(f"--index needs uncompressed shards, in which a reader can seek, but {source} is {needed}")
        if self.split and not math.isclose(sum(self.split.values()), 1, abs_tol=1e-6):
            raise ValueError(f"the shares of --split add up to {sum(self.split.values()):g}, not 1")
        if self.split_key is not None and not self.split:
            raise ValueError("--split-key needs --split")
        if self.stratify is not None and not self.split:
            raise ValueError("--stratify needs --split")
        return self
