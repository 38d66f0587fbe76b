"""The entries of a user's feature dictionaries as plain data, which workers can have without TensorFlow."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

from shardwise.records.columns import FeatureId, Kind

EntryType = Literal["FixedLenFeature", "FixedLenSequenceFeature", "VarLenFeature", "RaggedFeature", "SparseFeature"]
Argument = Literal["features", "context_features", "sequence_features"]  # As TensorFlow's parsers name them.

_NODE_NAMES = re.compile(r"\{\{\w+ [^}]*\}\} |\s*\[Op:\w+\].*|\s*;\s*NodeDef:.*|\s+\[\[.*", re.DOTALL)
_MAX_COMPLAINT = 300


class Partition(NamedTuple):
    form: str  # The name of its class in tf.io.RaggedFeature.
    key: str = ""
    length: int = 0  # Of a UniformRowLength, which has no key.


@dataclass(frozen=True)
class SpecEntry:
    """The items of a ranking list are feature lists to Shardwise, but each is an Example to `parse_example`."""

    name: str
    is_list: bool
    argument: Argument
    form: EntryType | None
    value_key: str
    kind: Kind | None = None
    shape: tuple[int, ...] | None = None
    may_be_absent: bool = True
    index_keys: tuple[str, ...] = ()
    partitions: tuple[Partition, ...] = ()  # Outermost first.
    validates: bool = False
    has_narrow_splits: bool = False  # Whether partitions are cast to int32.
    refusal: str | None = None  # Why TensorFlow refuses the entry, whatever the record.

    @property
    def values(self) -> FeatureId:
        return FeatureId(self.value_key, self.is_list)

    @property
    def position_features(self) -> tuple[FeatureId, ...]:
        """The integer features that partition or index its values."""
        keys = [*self.index_keys, *(each.key for each in self.partitions if each.form != "UniformRowLength")]
        return tuple(FeatureId(key, self.is_list) for key in keys)

    @property
    def is_of_items(self) -> bool:
        return self.is_list and self.argument == "features"

    @property
    def takes_any_multiple(self) -> bool:
        """Whether its shape describes one row, and any number of rows is allowed."""
        return self.form == "FixedLenSequenceFeature" and self.argument == "features"

    @property
    def size(self) -> int | None:
        """The values of a record, a step or a row, if the entry has a shape."""
        return None if self.shape is None else math.prod(self.shape)


def form_of(value: object) -> EntryType | None:
    """Which of tf.io's classes of feature the object is, if any."""
    names = {each.__name__ for each in type(value).__mro__}
    return next((form for form in get_args(EntryType) if form in names), None)


def read_entries(dictionary: Mapping[Any, Any], argument: Argument, is_list: bool) -> Iterator[SpecEntry]:
    from shardwise.tfdv.parsing import refusals

    entries = {key: _entry(key, given, is_list, argument) for key, given in dictionary.items()}
    refused = refusals({key: dictionary[key] for key, entry in entries.items() if not entry.refusal}, argument)
    for key, entry in entries.items():
        complaint = " ".join(_NODE_NAMES.sub("", refused.get(key, "")).split())[:_MAX_COMPLAINT]
        yield replace(entry, refusal=complaint) if key in refused else entry


def _entry(key: Any, given: Any, is_list: bool, argument: Argument) -> SpecEntry:
    from shardwise.tfdv.parsing import dimensions, kind_of

    name, form = _text(key), form_of(given)
    if form is None:
        return SpecEntry(
            name, is_list, argument, None, name, refusal=f"a {type(given).__name__} is not a tf.io feature"
        )
    entry = SpecEntry(
        name, is_list, argument, form, _text(getattr(given, "value_key", None) or name), kind_of(given.dtype)
    )
    if form == "FixedLenFeature":
        shape = dimensions(given.shape)
        # TensorFlow treats an empty default as no default.
        has_default = given.default_value is not None and getattr(given.default_value, "shape", None) != (0,)
        return replace(entry, shape=shape, may_be_absent=has_default and 0 not in (shape or ()))
    if form == "FixedLenSequenceFeature":
        entry = replace(entry, shape=dimensions(given.shape), may_be_absent=bool(given.allow_missing))
        # TensorFlow would divide by this size of zero and crash the process, so it is not asked.
        return replace(entry, refusal="its shape holds no values") if entry.size == 0 else entry
    if form == "SparseFeature":
        keys = given.index_key if isinstance(given.index_key, list | tuple) else [given.index_key]
        return replace(entry, index_keys=tuple(map(_text, keys)))
    if form == "RaggedFeature":
        partitions = tuple(map(_partition, given.partitions))
        is_narrow = kind_of(given.row_splits_dtype) != "int64"
        entry = replace(entry, partitions=partitions, validates=given.validate, has_narrow_splits=is_narrow)
        if any(each.form == "UniformRowLength" and each.length < 1 for each in partitions):
            return replace(entry, refusal="a UniformRowLength must be at least 1")
    return entry


def _partition(given: Any) -> Partition:
    form = type(given).__name__
    return (
        Partition(form, length=int(given.length)) if form == "UniformRowLength" else Partition(form, _text(given.key))
    )


def _text(key: Any) -> str:
    return key.decode(errors="surrogateescape") if isinstance(key, bytes) else str(key)
