"""One schema for all the tables of a listing. Text has no types, so each such file is read through for it."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from shardwise.config import Config
from shardwise.inputs import Listing, Shard
from shardwise.inputs.table_file import FieldPath, OddCells, OddEffect, TableFile, TableUse, TextLayout
from shardwise.records.cells import ABSENT_FORMS, ODD_FORMS, CellCounts, Form
from shardwise.records.columns import FeatureId, Kind
from shardwise.records.csv_file import is_number
from shardwise.records.table_rules import TableRules
from shardwise.records.text_survey import Survey, locate, survey_all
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
    warnings = list(schema.warnings())
    for warning in warnings[:_MAX_WARNINGS]:
        print(f"warning: {warning}", file=sys.stderr)
    if len(warnings) > _MAX_WARNINGS:
        print(f"warning: The same goes for {counted(len(warnings) - _MAX_WARNINGS, 'more column')}.", file=sys.stderr)
    layouts = {shard.number: schema.layout(shard, found) for shard, found in surveys}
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
        for _, found in surveys:
            for path, counts in found.columns.items():
                if (read := self._cut[path]) is not None:
                    self._counts[feature_at(read)].forms.update(
                        counts.forms if read == path else [Form.TEXT, Form.NESTED]
                    )
        self._oddness = cache(self._judge)
        self._located: dict[FeatureId, tuple[Shard, OddCells]] = {}
        self._odd = {shard.number: self._odd_cells(shard, found) for shard, found in surveys}

    def _odd_cells(self, shard: Shard, found: Survey) -> tuple[OddCells, ...]:
        odd, firsts = {}, {}
        for path, counts in found.columns.items():
            if shard.manifest_entry or (read := self._cut[path]) is None:
                continue
            feature = feature_at(read)
            effect, kind, odd_forms = self._oddness(feature)
            if (forms := [form for form in odd_forms if counts.forms[form]]) or effect == "json":
                odd[feature] = OddCells(feature, counts.count(forms), effect, kind)
            if forms and effect != "unclear" and feature not in self._located:
                firsts[feature] = min(counts.firsts[form] for form in forms)
        places = locate(shard, found, set(firsts.values())) if firsts else {}
        for feature, record in firsts.items():
            odd[feature] = odd[feature]._replace(first=places.get(record))
            self._located[feature] = shard, odd[feature]
        return tuple(odd.values())

    def _judge(self, feature: FeatureId) -> tuple[OddEffect, Kind, Sequence[Form]]:
        """What odd cells do to the column, the kind of its numbers, and the forms that are odd in it."""
        counts, rule, kind = self._counts[feature], self._rules[feature].rule, self._kind(feature)
        if rule.drop or rule.cast == "bytes":
            return "unclear", kind, ()
        if rule.cast:
            return "misfit", kind, [form for form in ODD_FORMS if form is not Form.BOOLEAN]
        if counts.forms[Form.NESTED]:
            return "json", kind, ()
        if kind != "bytes":
            return "absent", kind, [Form.NOT_AVAILABLE]
        return "text" if counts.seems_numeric else "unclear", counts.kind_of_numbers, ODD_FORMS * bool(counts.numbers)

    def _kind(self, feature: FeatureId) -> Kind:
        return self._rules[feature].rule.cast or self._counts[feature].kind(self._earlier.get(feature))

    def layout(self, shard: Shard, found: Survey) -> TextLayout:
        written = {each.name: each for each in shard.manifest_entry.columns} if shard.manifest_entry else {}
        paths = dict.fromkeys(filter(None, map(self._cut.__getitem__, found.columns)))
        if shard.table and shard.table.format == "csv":
            paths = dict.fromkeys(found.columns)
        kinds = (written[path[0]].kind if path[0] in written else self._kind(feature_at(path)) for path in paths)
        return found.layout._replace(columns=tuple(zip(paths, kinds, strict=True)), odd_cells=self._odd[shard.number])

    def warnings(self) -> Iterator[str]:
        inferred = [(shard, found) for shard, found in self._surveys if not shard.manifest_entry]
        if files := [shard.path for shard, found in inferred if found.empty_rows]:
            rows = counted(sum(found.empty_rows for _, found in inferred), "row")
            yield f"Left out {rows} with nothing in any cell, in {listed(files)}."
        if files := [shard.path for shard, found in inferred if found.layout.dialect.has_decimal_comma]:
            yield f"Numbers are read with a decimal comma in {listed(files)}."
        if files := [shard.path for shard, found in inferred if found.layout.dialect.escape == "\\"]:
            yield f"A backslash between quotes is read as an escape, as Spark writes it, in {listed(files)}."
        if files := [shard.path for shard, found in inferred if _is_headed_by_numbers(shard, found)]:
            yield f"The first line of {listed(files)} has only numbers, which are read as the columns' names."
        marked = [each for each, counts in self._counts.items() if inferred and counts.count(ABSENT_FORMS)]
        if absent := [each for each in marked if self._kind(each) != "bytes" and not self._rules[each].rule.drop]:
            yield f"Cells such as NA and NULL are read as empty in {listed(list(map(str, absent)))}."
        if mixed := sorted(str(each) for each, counts in self._counts.items() if counts.forms[Form.NESTED]):
            yield f"Objects, lists and single values are mixed in {listed(mixed)}, which are read as JSON text."
        for feature, (shard, odd) in self._located.items():
            cell = f"its cell on line {odd.first[2]:,} of {printable(shard.path)}" if odd.first else "a cell"
            if odd.effect == "text":
                yield (
                    f"{feature} is read as text, since {cell} is not a plain number."
                    " Mend such cells, or give its kind with --schema or a `cast` rule."
                )
            elif odd.effect == "misfit":
                yield f"{feature} is to be {odd.kind}, but {cell} is not a plain number."


def _is_headed_by_numbers(shard: Shard, found: Survey) -> bool:
    return bool(shard.table and shard.table.format == "csv" and found.columns) and all(
        is_number(feature_at(path).name) for path in found.columns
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
