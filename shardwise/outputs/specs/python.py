"""feature_spec.py: a module that reads the data with tf.data."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from shardwise.outputs.specs.decoding import DecodingCall, decoder_for, raw_decoder
from shardwise.outputs.specs.example_list import item_feature
from shardwise.outputs.specs.literals import path_lines, string
from shardwise.personal import is_mentioned, redacted
from shardwise.records.columns import FeatureId, Kind
from shardwise.records.compression import Compression
from shardwise.state.decoded import DecodedContents
from shardwise.state.profile import Profile
from shardwise.state.profiling import ProfiledDataset
from shardwise.summary.schemas.inference import FeatureSchema, Schema, infer_schema
from shardwise.summary.schemas.structure import Structure
from shardwise.wording import counted, listed, printable, share, span

DTYPES: dict[Kind, str] = {"int64": "tf.int64", "float": "tf.float32", "bytes": "tf.string"}

_COMPRESSION_TYPES: dict[Compression, str] = {"none": '""', "gzip": '"GZIP"', "zlib": '"ZLIB"'}
# The output is Python, so HTML escaping is off. `string` and `printable` make users' text safe in it.
_TEMPLATES = Environment(
    loader=PackageLoader("shardwise.outputs.specs", "."),
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    undefined=StrictUndefined,
)


class _Entry(NamedTuple):
    name: str
    code: str
    comments: list[str]


def python_spec(profiled: ProfiledDataset, as_ragged: bool) -> str:
    whole = profiled.dataset.whole
    schema = infer_schema(whole)
    # parse_sequence_example takes no SparseFeature.
    is_sequence = whole.record_type == "sequence_example"
    structures = [structure for structure in schema.structures if not (is_sequence and structure.dense_shape)]
    plain = schema.outside(structures)
    decoding = _Decoding(whole, plain)
    features = [
        decoding.annotated(_structure(structure, schema), schema.features[FeatureId(structure.values)])
        for structure in structures
    ]
    features += [decoding.annotated(_feature(each, as_ragged), each) for each in plain if not each.feature.is_list]

    is_example_list = whole.record_type == "example_list"
    lists = [
        decoding.annotated(
            _entry(inferred, *item_feature(inferred, DTYPES[inferred.kind], whole.items))
            if is_example_list
            else _feature_list(inferred, as_ragged),
            inferred,
        )
        for inferred in plain
        if inferred.feature.is_list
    ]

    counts = profiled.dataset.compressions
    usual: Compression = max(sorted(counts.keys() & _COMPRESSION_TYPES), key=counts.__getitem__, default="none")
    readable = [entry for entry in profiled.inventory if profiled.can_load(entry) and entry.examples]
    files = defaultdict(list)
    for entry in readable:
        files[entry.split].append(entry.path.removeprefix(profiled.root))
    unreadable = [
        entry.path.removeprefix(profiled.root) for entry in profiled.inventory if not profiled.can_load(entry)
    ]

    return _TEMPLATES.get_template("feature_spec.py.jinja").render(
        string=string,
        source=f"{counted(whole.records.total, 'record')} in {counted(sum(profiled.dataset.shards.values()), 'shard')}",
        is_sample=profiled.is_sample,
        is_sequence=is_sequence or is_example_list,
        is_example_list=is_example_list,
        left_out=[f"{feature}, because {reason}" for feature, reason in schema.left_out.items()],
        features=sorted(features),
        sequence_features=lists,
        decoded=list(decoding.lines()),
        root=profiled.root,
        files={split: list(_file_lines(names, profiled)) for split, names in sorted(files.items())},
        unreadable=listed(list(map(redacted, unreadable[:5])), len(unreadable), most=5),
        needs_converting=any(entry.is_readable and not profiled.can_load(entry) for entry in profiled.inventory),
        is_array_record=profiled.is_array_record,
        compression=_COMPRESSION_TYPES[usual],
        other_compression={
            entry.path.removeprefix(profiled.root): _COMPRESSION_TYPES[entry.compression]
            for entry in readable
            if entry.compression not in (usual, "array-record") and not is_mentioned(entry.path[len(profiled.root) :])
        },
    )


def _file_lines(names: list[str], profiled: ProfiledDataset) -> Iterator[str]:
    """A folder or a file whose name is personal data is matched by a pattern, less the other files that fit that."""
    patterns = {name: _pattern(name) for name in names if is_mentioned(name)}
    yield from path_lines([name for name in names if name not in patterns])
    every = [entry.path.removeprefix(profiled.root) for entry in profiled.inventory] if patterns else []
    plain = [name for name in every if not is_mentioned(name)]
    for pattern in sorted(set(patterns.values())):
        others = ", ".join(f"ROOT + {string(name)}" for name in fnmatch.filter(plain, pattern))
        yield f"*sorted(set(tf.io.gfile.glob(ROOT + {string(pattern)})).difference([{others}])),"


def _pattern(name: str) -> str:
    return re.sub(r"\[(?:e-mail|phone|card) \w{4}\]|([*?[])", lambda found: "?" if found[1] else "*", redacted(name))


def _feature(inferred: FeatureSchema, as_ragged: bool) -> _Entry:
    counts, length = inferred.counts, inferred.fixed_length
    if length:
        code = f"tf.io.FixedLenFeature({_shape(length)}, {DTYPES[inferred.kind]})"
        return _entry(inferred, code, [f"Fixed: {counted(length, 'value')} in every record."])
    if inferred.is_guess:
        why = ["The key never has a kind, so tf.string is a guess."]
    elif len(counts.lengths) == 1 and not counts.empty.total:
        length = counts.length_range[0]
        why = [
            f"Optional: {counted(length, 'value')}, in {share(counts.present, inferred.records)}.",
            f"With a default: tf.io.FixedLenFeature({_shape(length)}, {DTYPES[inferred.kind]}, default_value=...)",
        ]
    else:
        why = [f"Variable: {span(*counts.length_range)} values, in {_presence(inferred)}."]
    return _entry(inferred, _variable(inferred, as_ragged), why)


def _feature_list(inferred: FeatureSchema, as_ragged: bool) -> _Entry:
    counts, length = inferred.counts, inferred.fixed_length
    sizes = f"{span(*counts.step_range)} steps of {span(*counts.length_range)} values, in {_presence(inferred)}."
    if length and inferred.is_required and len(counts.steps) == 1:
        return _entry(
            inferred, f"tf.io.FixedLenSequenceFeature({_shape(length)}, {DTYPES[inferred.kind]})", [f"Fixed: {sizes}"]
        )
    why = ["No step has a kind, so tf.string is a guess." if inferred.is_guess else f"Variable: {sizes}"]
    if length:
        why.append(
            f"To pad each batch instead: tf.io.FixedLenSequenceFeature({_shape(length)}, ..., allow_missing=True)"
        )
    return _entry(inferred, _variable(inferred, as_ragged), why)


def _structure(structure: Structure, schema: Schema) -> _Entry:
    inferred = schema.features[FeatureId(structure.values)]
    values, dtype = string(structure.values), DTYPES[inferred.kind]
    parts = listed([pair.positions for pair in structure.pairs], most=10)
    if structure.dense_shape:
        indices = ", ".join(string(pair.positions) for pair in structure.pairs)
        arguments = [
            f"index_key=[{indices}]",
            f"value_key={values}",
            f"dtype={dtype}",
            f"size={list(structure.dense_shape)}",
        ]
        why = [
            f"Sparse: indices from {parts}. The size is the smallest that fits them; set the true one if you know it."
        ]
    else:
        classes = {"row_lengths": "RowLengths", "row_splits": "RowSplits"}
        partitions = ", ".join(
            f"tf.io.RaggedFeature.{classes[pair.kind]}({string(pair.positions)})" for pair in structure.pairs
        )
        arguments = [dtype, f"value_key={values}", f"partitions=[{partitions}]"]
        why = [f"Ragged: cut into rows by {parts}, which holds in every record."]
    call = "SparseFeature" if structure.dense_shape else "RaggedFeature"
    code = f"tf.io.{call}(\n" + "".join(f"        {argument},\n" for argument in arguments) + "    )"
    return _entry(inferred, code, why)._replace(name=structure.name)


def _entry(inferred: FeatureSchema, code: str, why: list[str]) -> _Entry:
    return _Entry(inferred.feature.name, code, list(map(printable, why)))


class _Decoding:
    """What is said of bytes features, and the lines of decode()."""

    def __init__(self, whole: Profile, plain: list[FeatureSchema]) -> None:
        self._contents = DecodedContents(whole)
        self._plain = {inferred.feature: inferred for inferred in plain}

    def annotated(self, entry: _Entry, inferred: FeatureSchema) -> _Entry:
        if not (content := self._contents.describe(inferred.feature)):
            return entry
        decoder = self._decoder(inferred)
        hint = f" Try: {decoder.call.format('value')}" if decoder and not self._is_decoded(inferred, decoder) else ""
        return entry._replace(comments=[*entry.comments, printable(f"Holds {content}.{hint}")])

    def lines(self) -> Iterator[str]:
        for feature, inferred in self._plain.items():
            if (decoder := self._decoder(inferred)) and self._is_decoded(inferred, decoder):
                if decoder.caveat:
                    yield f"# {printable(decoder.caveat)}"
                if damaged := sum(tally.total for tally in self._contents.damage(feature)):
                    yield f"# This fails on {counted(damaged, 'damaged record')}, which `shardwise audit` locates."
                value = f"features[{string(feature.name)}]"
                yield f"{value} = {decoder.call.format(value)}"

    def _decoder(self, inferred: FeatureSchema) -> DecodingCall | None:
        return raw_decoder(inferred.feature, self._contents, self._plain) or decoder_for(inferred.counts)

    @staticmethod
    def _is_decoded(inferred: FeatureSchema, decoder: DecodingCall) -> bool:
        return decoder.is_certain and inferred.fixed_length == 1 and not inferred.feature.is_list


def _variable(inferred: FeatureSchema, as_ragged: bool) -> str:
    return f"tf.io.{'RaggedFeature' if as_ragged else 'VarLenFeature'}({DTYPES[inferred.kind]})"


def _presence(inferred: FeatureSchema) -> str:
    return "every record" if inferred.is_required else share(inferred.counts.present, inferred.records)


def _shape(length: int) -> list[int]:
    return [] if length == 1 else [length]
