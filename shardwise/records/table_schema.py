"""One schema for all the tables of a listing. Text has no types, so each such file is read through for it."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from shardwise.config import Config
from shardwise.inputs import Listing, Shard
from shardwise.inputs.table_file import FieldPath, TableFile, TableUse
from shardwise.records.cells import CellCounts, Form
from shardwise.records.columns import FeatureId, Kind
from shardwise.records.table_rules import TableRules
from shardwise.records.text_survey import Survey, survey_all
from shardwise.records.text_tables import feature_at
from shardwise.wording import counted, listed, printable

Kinds = Mapping[FeatureId, Kind]
Surveyor = Callable[[Sequence[Shard]], list[Survey]]

_MAX_WARNINGS = 10


def with_schema(
    listing: Listing, config: Config, use: TableUse, given: Kinds, earlier: Kinds, surveyor: Surveyor = survey_all
) -> Listing:
    """The listing, with all that its tables need to be read. What a user might not expect is printed as a warning.

    A column has its `given` kind. Failing that, it has its `earlier` one if that holds all its cells.
    """
    texts = [shard for shard in listing.shards if shard.table and shard.table.format != "parquet"]
    surveys = list(zip(texts, surveyor(texts) if texts else (), strict=True))
    schema = _Schema(surveys, TableRules(config.normalize, given), earlier)
    warnings = list(schema.warnings(config.samples))
    for warning in warnings[:_MAX_WARNINGS]:
        print(f"warning: {warning}", file=sys.stderr)
    if len(warnings) > _MAX_WARNINGS:
        print(f"warning: The same goes for {counted(len(warnings) - _MAX_WARNINGS, 'more column')}.", file=sys.stderr)
    layouts = {shard.number: found.layout._replace(columns=schema.columns(shard, found)) for shard, found in surveys}
    kinds = tuple(sorted(given.items()))

    def completed(shard: Shard, table: TableFile) -> TableFile:
        return table._replace(rules=config.normalize, use=use, kinds=kinds, layout=layouts.get(shard.number))

    shards = (shard._replace(table=shard.table and completed(shard, shard.table)) for shard in listing.shards)
    return replace(listing, shards=tuple(shards))


class _Schema:
    def __init__(self, surveys: Sequence[tuple[Shard, Survey]], rules: TableRules, earlier: Kinds) -> None:
        self._surveys = surveys
        self._rules = rules
        self._earlier = earlier
        self._cut = _conflicts([(path, each) for _, found in surveys for path, each in found.columns.items()])
        self._counts: dict[FeatureId, CellCounts] = defaultdict(CellCounts)
        self._odd_shards: dict[FeatureId, Shard] = {}
        for shard, found in surveys:
            for path, counts in found.columns.items():
                if (read := self._cut[path]) is not None:
                    self._add(feature_at(read), counts if read == path else None, shard)

    def _add(self, feature: FeatureId, counts: CellCounts | None, shard: Shard) -> None:
        total = self._counts[feature]
        total.forms.update(counts.forms if counts else [Form.TEXT])
        if counts and counts.firsts and not total.firsts:
            total.firsts, self._odd_shards[feature] = counts.firsts, shard

    def _kind(self, feature: FeatureId) -> Kind:
        return self._rules[feature].rule.cast or self._counts[feature].kind(self._earlier.get(feature))

    def columns(self, shard: Shard, found: Survey) -> tuple[tuple[FieldPath, Kind], ...]:
        written = {each.name: each for each in shard.manifest_entry.columns} if shard.manifest_entry else {}
        paths = dict.fromkeys(filter(None, map(self._cut.__getitem__, found.columns)))
        if shard.table and shard.table.format == "csv":
            paths = dict.fromkeys(found.columns)
        return tuple(
            (path, written[path[0]].kind if path[0] in written else self._kind(feature_at(path))) for path in paths
        )

    def warnings(self, shows_values: bool) -> Iterator[str]:
        inferred = [(shard, found) for shard, found in self._surveys if not shard.manifest_entry]
        if files := [shard.path for shard, found in inferred if found.empty_rows]:
            rows = counted(sum(found.empty_rows for _, found in inferred), "row")
            yield f"Left out {rows} with nothing in any cell, in {listed(files)}."
        if files := [shard.path for shard, found in inferred if found.layout.dialect.has_decimal_comma]:
            yield f"Numbers are read with a decimal comma in {listed(files)}."
        features = {
            feature: counts
            for feature, counts in self._counts.items()
            if inferred and not self._rules[feature].rule.drop
        }
        absent = [
            each for each, counts in features.items() if counts.forms[Form.MISSING] and self._kind(each) != "bytes"
        ]
        if absent:
            yield f"Cells such as NA and NULL are read as empty in {listed(list(map(str, absent)))}."
        if mixed := sorted({str(feature_at(read)) for path, read in self._cut.items() if read and read != path}):
            yield f"Objects, lists and single values are mixed in {listed(mixed)}, which are read as JSON text."
        for feature, counts in features.items():
            if counts.oddity and counts.seems_numeric and not self._rules[feature].rule.cast:
                cell = f"'{printable(counts.oddity.text)}', which" if shows_values else "a value that"
                yield (
                    f"{feature} is read as text, since record {counts.oddity.record} of"
                    f" {printable(self._odd_shards[feature].path)} has {cell} is not plainly a number."
                    " Mend such cells, or give its kind with --schema."
                )


def _conflicts(columns: Sequence[tuple[FieldPath, CellCounts]]) -> dict[FieldPath, FieldPath | None]:
    """The path at which to read each field: its own, or that of the JSON text that it is a part of, or none."""
    steps: dict[FieldPath, set[bool]] = defaultdict(set)  # Whether a path goes on into a list, an object or both.
    for path in {path for path, _ in columns}:
        for size in range(1, len(path)):
            steps[path[:size]].add(path[size] is None)
    whole = {path for path, below in steps.items() if len(below) > 1}
    whole |= {path for path, counts in columns if path in steps and (+counts.forms).keys() - {Form.EMPTY_OBJECT}}

    def read_at(path: FieldPath) -> FieldPath | None:
        above = (path[:size] for size in range(1, len(path) + 1) if path[:size] in whole)
        return next(above, None if path in steps else path)

    return {path: read_at(path) for path in {path for path, _ in columns}}
