"""Records as the rows of a table, with one set of columns for all the files."""

from collections.abc import Iterable, Iterator

import numpy as np

from shardwise.config import Limits
from shardwise.config.rewriting import NormalizeSettings, OutputFormat
from shardwise.errors import ShardwiseError
from shardwise.records.arrow_columns import TableColumn, column_names
from shardwise.records.columns import offsets_of
from shardwise.records.decoder import DecodedRecords
from shardwise.records.frames import FRAMING_SIZE, FramedRecords
from shardwise.records.refusals import Refusals
from shardwise.records.table_rules import TableRules
from shardwise.records.tally import Tally
from shardwise.state.profile import Profile
from shardwise.summary.schemas.resolution import is_lossless, resolved_kind
from shardwise.wording import listed, printable, storable


def table_columns(profile: Profile) -> tuple[TableColumn, ...]:
    """Of records without a type conflict: the features by name, and then the feature lists."""
    features = sorted(profile.features, key=lambda feature: feature[::-1])
    columns = []
    for name, feature in zip(column_names(features), features, strict=True):
        counts = profile.features[feature]
        is_text = all(form.format in ("text", "empty") for form in counts.contents)
        is_scalar = not feature.is_list and counts.lengths.keys() <= {1}
        always_keyed = not feature.is_list and "no_kind" in counts.marks and counts.keyed.total == profile.records.total
        is_of_items = feature.is_list and profile.record_type == "example_list"
        kind = counts.commonest_kind or "bytes"
        columns.append(TableColumn(name, feature, kind, is_text, is_scalar, always_keyed, is_of_items))
    return tuple(columns)


def check_columns(profile: Profile, settings: NormalizeSettings) -> None:
    """Raises ShardwiseError if the records make no table."""
    if not profile.features:
        raise ShardwiseError("The records have no features left to make columns of. Nothing was written.")
    refusals = Refusals.after(settings)
    for feature, counts in sorted(profile.features.items()):
        if len(counts.kinds) > 1:
            kind = resolved_kind(counts) or "bytes"
            kind = kind if is_lossless(counts, kind) else "bytes"
            given = TableRules(settings)[feature].rule.model_dump(mode="json", exclude_unset=True, exclude={"drop"})
            reason = f"it is {' and '.join(sorted(counts.kinds))}, and {kind} holds all its values exactly."
            refusals.add(feature, reason, given | {"cast": kind})
    refusals.check("A column has one type, but a feature has several kinds", "To give it one")


def column_notes(profile: Profile, to: OutputFormat) -> Iterator[str]:
    """What a reader of the table could not tell from the table itself."""
    columns = table_columns(profile)
    if renamed := [f"{each.feature} is {each.name}" for each in columns if each.name != storable(each.feature.name)]:
        yield f"A column's name must differ from the others by more than case, so {listed(renamed, most=20)}."
    for column in columns:
        counts = profile.features[column.feature]
        texts = sum(found.tally.total for form, found in counts.contents.items() if form.format == "text")
        if column.kind == "bytes" and not column.is_text and (texts or to == "jsonl"):
            others = Tally.merge(
                [found.tally for form, found in counts.contents.items() if form.format not in ("text", "empty")]
            )
            every = "base64" if to == "jsonl" else "binary"
            are = "is" if others.total == 1 else "are"
            yield f"Every value of {printable(column.name)} is {every}, since {others.total:,} of them {are} not text."
    kindless = [
        each.name
        for each in columns
        if not each.feature.is_list and "no_kind" in profile.features[each.feature].marks and not each.nulls_have_keys
    ]
    if kindless:
        yield f"Null stands both for no key and for a key with no kind in {listed(kindless)}."


def row_groups(parts: Iterable[FramedRecords], limits: Limits, size: int) -> Iterator[DecodedRecords]:
    """About `size` bytes of records at a time."""
    waiting, load = [], 0
    for part in parts:
        waiting.append(part)
        load += len(part.window)
        if load >= size:
            joined, waiting, load = _end_to_end(waiting), [], 0
            yield DecodedRecords(joined, limits)
    if waiting:
        yield DecodedRecords(_end_to_end(waiting), limits)


def _end_to_end(parts: list[FramedRecords]) -> FramedRecords:
    frames = np.concatenate([part.frames for part in parts])
    frames["offset"] = offsets_of(frames["length"].astype(np.int64) + FRAMING_SIZE)[:-1]
    return FramedRecords(np.concatenate([part.window for part in parts]), 0, frames)
