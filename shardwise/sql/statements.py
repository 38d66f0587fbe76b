"""The statement of `shardwise query`: which columns it can see, and its text with features' names resolved."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import duckdb

from shardwise.errors import ShardwiseError
from shardwise.sql import engine
from shardwise.sql.syntax import Node, parse_expression, quoted, text_of
from shardwise.wording import storable

# Where the tree has the name of a column, or of what a chained call such as name.lower() is about.
_NAMING_KEYS = ("column_names", "using_columns", "column", "key", "schema", "catalog")
_RENAMED_KEYS = ("using_columns", "exclude_list", "column", "column_name_alias", "aliases", "groups")
_SIDES = ("left", "right", "source")  # Of a join, or of a pivot.
_ROW_MAKERS = ("range", "generate_series", "unnest")  # Other table functions can take a table's name as text.


@dataclass(frozen=True)
class Statement:
    text: str
    tree: Node | None  # DuckDB gives none for a PIVOT whose columns come from the data.

    @staticmethod
    def parse(text: str) -> "Statement":
        """Raises ShardwiseError unless it is one query."""
        text = storable(text)
        try:
            kinds = [statement.type for statement in engine.connection().extract_statements(text)]
        except duckdb.Error as error:
            raise ShardwiseError(f"The query is not valid SQL: {engine.first_line(error)}.") from None
        # Such a PIVOT becomes several statements, so those that were typed are counted by their semicolons.
        encoded = text.encode()
        tokens = b"".join(encoded[start : start + 1] for start, _ in duckdb.tokenize(text))
        if b";" in tokens.strip(b";") or kinds[-1:] != [duckdb.StatementType.SELECT]:
            raise ShardwiseError("The query must be one statement that only reads, such as SELECT * FROM records.")
        tree = json.loads(engine.call("json_serialize_sql", text))
        return Statement(text, None if tree["error"] else tree)

    @property
    def names(self) -> frozenset[str]:
        """Whatever it may mean as a column's name, apart from those after EXCLUDE."""
        found = (node.get(key) for node in _nodes(self.tree) for key in _NAMING_KEYS)
        return frozenset(name for each in found for name in _listed(each) if isinstance(name, str))

    @property
    def excluded(self) -> frozenset[str] | None:
        """If it sees columns that it does not name, as a star does: the names that every star leaves out."""
        nodes = list(_nodes(self.tree))
        tables = {"records", *(node["alias"].lower() for node in nodes if _is_records(node))} - {""}
        if not nodes or any(_takes_whole_rows(node, tables) for node in nodes):
            return frozenset()
        over_records = _nodes([node for node in nodes if _scans_records(node.get("from_table"))])
        stars = [frozenset(node["exclude_list"]) for node in over_records if node.get("class") == "STAR"]
        return frozenset.intersection(*stars) if stars else None

    def resolved(self, columns: Mapping[str, str], depths: Mapping[str, int]) -> str:
        """Its text, with `columns` in place of those exact names, and `lists.NAME` as rules have it.

        `depths` says how deep the lists of each column are. DuckDB's names ignore case, and features' names do not.
        """
        tree = _resolve(self.tree, columns, {} if self._has_own("lists") else depths)
        if tree == self.tree:
            return self.text
        typed, now = (each["statements"][0]["node"].get("select_list", ()) for each in (self.tree or {}, tree))
        for before, after in zip(typed, now, strict=True):
            if not after["alias"] and any(node.get("column_names", [""])[0] == "lists" for node in _nodes(before)):
                after["alias"] = text_of(before)
        return engine.call("json_deserialize_sql", json.dumps(tree))

    def _has_own(self, name: str) -> bool:
        return any(name in (node.get("alias"), node.get("table_name")) for node in _nodes(self.tree))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _nodes(child)


def _is_records(node: Node) -> bool:
    return node.get("type") == "BASE_TABLE" and node["table_name"].lower() == "records"


def _scans_records(source: Node | None) -> bool:
    """Whether a FROM clause has the table itself, and not only subqueries of it."""
    return source is not None and (_is_records(source) or any(_scans_records(source.get(side)) for side in _SIDES))


def _takes_whole_rows(node: Node, tables: set[str]) -> bool:
    kind = node.get("type")
    return (
        kind == "POSITIONAL_REFERENCE"
        or (kind == "PIVOT" and _scans_records(node))
        or node.get("ref_type") == "NATURAL"
        or (kind == "SHOW_REF" and not node["query"])
        or (_is_records(node) and bool(node["column_name_alias"]))
        or (kind == "COLUMN_REF" and node["column_names"][-1].lower() in tables)
        or (kind == "FUNCTION" and node["schema"].lower() in tables)
        or (kind == "TABLE_FUNCTION" and node["function"]["function_name"].lower() not in _ROW_MAKERS)
    )


def _resolve(node: Any, columns: Mapping[str, str], depths: Mapping[str, int]) -> Any:
    if isinstance(node, list):
        return [_resolve(each, columns, depths) for each in node]
    if not isinstance(node, dict):
        return node

    def renamed(value: Any) -> Any:
        return list(map(renamed, value)) if isinstance(value, list) else columns.get(value, value)

    node = {key: _resolve(value, columns, depths) for key, value in node.items()}
    node |= {key: renamed(node[key]) for key in (*_RENAMED_KEYS, *["alias"] * ("class" in node)) if key in node}
    if node.get("class") == "STAR":
        node["replace_list"] = [each | {"key": renamed(each["key"])} for each in node["replace_list"]]
    if node.get("class") != "COLUMN_REF":
        return node
    *table, name = node["column_names"]
    if table != ["lists"] or (depth := depths.get(renamed(name))) is None:
        return node | {"column_names": [*table, renamed(name)]}
    values = ["CASE WHEN {0} IS NOT NULL THEN [{0}] END", "{0}", "flatten({0})"][depth].format(quoted(renamed(name)))
    return parse_expression(f"coalesce({values}, [])") | {"alias": node["alias"]}
