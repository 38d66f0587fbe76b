"""Runs one statement over the table `records`."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import duckdb

from shardwise import thresholds
from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.meter import OnProgress
from shardwise.reading.survey import survey
from shardwise.reading.table import Place, RecordTable, by_feature_name, check_kinds
from shardwise.records.arrow_columns import TableColumn
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.rewriting.tables import table_columns
from shardwise.sql import engine
from shardwise.sql.places import PLACES
from shardwise.sql.statements import Statement
from shardwise.sql.streams import capsule_of, scans_once
from shardwise.sql.syntax import quoted
from shardwise.state.profile import Profile
from shardwise.wording import nearest, printable, share, size, storable

_UNKNOWN_COLUMN = re.compile(r'(?:Referenced column|does not have a column named) "(.*?)"(?: not found| was not|$)')


class Result(NamedTuple):
    names: list[str]
    relation: duckdb.DuckDBPyRelation  # It runs when its rows are fetched.


@dataclass(frozen=True)
class Query:
    """A statement that is ready to run on a dataset."""

    sql: str
    has_one_plan: bool  # A PIVOT may first run a query of its own, to find its columns.
    table: RecordTable
    renamed: Mapping[str, str]  # The column for each name that DuckDB could not tell from another.
    known_names: Sequence[str]
    warnings: Sequence[str]

    @staticmethod
    def plan(statement: Statement, listing: Listing, config: Config, on_progress: OnProgress | None = None) -> "Query":
        """Reads the whole input. Raises ShardwiseError for damage, and for a needed feature with several kinds."""
        names, excluded = statement.names, statement.excluded
        folded = {name.lower() for name in names}

        def is_kept(feature: FeatureId) -> bool:
            return storable(feature.name).lower() in folded

        found = survey(listing, config, is_kept if excluded is None else None, on_progress)
        features = table_columns(found.profile)
        places = _places(features)
        exact = {each.place: each.name for each in places}
        exact |= {name: column.name for name, column in by_feature_name(features).items()}
        named = {exact.get(name, name).lower() for name in names}
        left_out = {exact.get(name, name).lower() for name in excluded or ()} - named
        every: list[TableColumn | Place] = [*features, *places]
        seen = [each for each in every if excluded is not None or each.name.lower() in named]
        # A table needs a column, and so does EXCLUDE. No answer depends on what those hold.
        columns: list[TableColumn | Place] = [
            Place(each.name, "_record") if each.name.lower() in left_out else each for each in seen
        ]
        needed = [each for each in columns if isinstance(each, TableColumn)]
        check_kinds(needed, found, "leave it out of the query, as SELECT * EXCLUDE (NAME) does")

        renamed = {name: column for name, column in exact.items() if name != column and name}
        depths = {each.name: 0 if each.is_scalar else 1 + each.feature.is_list for each in needed}
        kept = found.kept if all(is_kept(each.feature) for each in needed) else {}
        warnings = [
            *found.warnings,
            *(note for each in needed if each.name.lower() in named for note in _surprises(each, found.profile)),
            *(
                f"{each.place} is a feature of this data. A record's own {each.place[1:]} is in {each.name}."
                for each in places
                if each.place in names and exact[each.place] != each.name
            ),
        ]
        table = RecordTable(listing, config, columns or places[-1:], kept)
        return Query(
            statement.resolved(renamed, depths), statement.tree is not None, table, renamed, list(exact), warnings
        )

    @contextmanager
    def running(self) -> Iterator[Result]:
        """Whatever DuckDB raises in the block becomes a ShardwiseError.

        The records are streamed, or if the statement scans them again, stored in a table that spills to disk.
        """
        memory = f"{self.table.config.query.memory:d}B"
        try:
            with (
                tempfile.TemporaryDirectory(prefix="shardwise-query-") as spill,
                capsule_of(self.table.schema, self.table.scan()) as stream,
                engine.connect(memory_limit=memory, temp_directory=spill) as database,
            ):
                database.register("_records_stream", stream).execute("CREATE VIEW records AS FROM _records_stream")
                if not (self.has_one_plan and scans_once(database, self.sql)):
                    database.execute("DROP VIEW records; CREATE TEMP TABLE records AS FROM _records_stream")
                relation = database.sql(self.sql)
                yield Result(list(map(self._as_typed(), relation.columns)), relation)
        except duckdb.Error as error:
            raise ShardwiseError(self._complaint(error)) from None
        except RuntimeError as error:
            if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise

    def _as_typed(self) -> Callable[[str], str]:
        """A function that puts features' own names back into a heading."""
        typed = {column: name for name, column in self.renamed.items()}
        pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, typed))})(?!\w)")
        return lambda heading: pattern.sub(lambda match: typed[match[0]], heading) if typed else heading

    def _complaint(self, error: duckdb.Error) -> str:
        reason = self._as_typed()(engine.first_line(error))
        if isinstance(error, duckdb.OutOfMemoryException) or "Out of Memory Error" in str(error):
            memory = size(self.table.config.query.memory)
            return f"The query needs more than {memory} of memory, or room in {tempfile.gettempdir()}. Raise --memory."
        if (unknown := _UNKNOWN_COLUMN.search(reason)) and unknown[1] not in self.known_names:
            near = nearest(unknown[1], self.known_names)
            hint = f"Did you mean {quoted(near)}?" if near else "`DESCRIBE records` lists the columns."
            return f"No record has {quoted(unknown[1])}. {hint} Text takes single quotes."
        if isinstance(error, duckdb.PermissionException):
            return "The query can reach no file, network or extension. Its table is called records."
        hints = [line for line in str(error).splitlines()[1:2] if line.startswith("Did you mean")]
        return " ".join([f"The query failed: {reason}.", *hints])


def _places(features: Sequence[TableColumn]) -> list[Place]:
    """A feature keeps its name, so a place whose name is taken gets underscores after it."""
    taken = {column.name.lower() for column in features}
    places = []
    for place in PLACES:
        name = place
        while name in taken:
            name += "_"
        places.append(Place(name, place))
    return places


def _surprises(column: TableColumn, profile: Profile) -> Iterator[str]:
    """Where a few records decide a column's type. Some functions, such as `len`, would change meaning in silence."""
    counts, name = profile.features[column.feature], printable(storable(column.feature.name))
    longer = Tally.merge(tally for length, tally in counts.lengths.items() if length != 1)
    if not column.feature.is_list and 0 < longer.total <= thresholds.MAJORITY * counts.present:
        odd = share(longer.total, counts.present)
        yield f"{name} is a list, since it does not have exactly one value in {odd}, {_first(longer)}."
    blobs = Tally.merge(each.tally for form, each in counts.contents.items() if form.format not in ("text", "empty"))
    values = sum(each.tally.total for each in counts.contents.values())
    if 0 < blobs.total <= thresholds.MAJORITY * values:
        yield f"{name} is a blob, since it is not text in {share(blobs.total, values, 'value')}, {_first(blobs)}."


def _first(tally: Tally) -> str:
    return f"first in {printable(tally.first[0].shard)}, record {tally.first[0].record}"
