"""Finds the features that an expression names, and puts columns or constants in their place.

DuckDB's own names ignore case, and features' names do not. So they are resolved here, in DuckDB's syntax tree.
"""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from shardwise.errors import ShardwiseError
from shardwise.sql import engine

_Node: TypeAlias = dict[str, Any]

_BEYOND_ONE_RECORD = {"SUBQUERY": "a subquery", "WINDOW": "a window", "STAR": "a star", "PARAMETER": "a parameter"}


class Reference(NamedTuple):
    name: str
    is_all_values: bool  # Written as lists.NAME.

    def __str__(self) -> str:
        quoted = self.name if self.name.isidentifier() else '"{}"'.format(self.name.replace('"', '""'))
        return f"lists.{quoted}" if self.is_all_values else quoted


@lru_cache(maxsize=256)
def references(text: str) -> tuple[Reference, ...]:
    """Raises ShardwiseError if the text is not one expression over one record."""
    found: dict[Reference, _Node] = {}
    _substitute(_parse(text), lambda reference: found.setdefault(reference, {}))
    return tuple(found)


def rewritten(text: str, replacements: Mapping[Reference, str]) -> str:
    """The expression with SQL in place of each reference."""
    statement = _serialized("NULL")
    statement["statements"][0]["node"]["select_list"] = [
        _substitute(_parse(text), lambda reference: _parse(replacements[reference]))
    ]
    return engine.call("json_deserialize_sql", json.dumps(statement)).removeprefix("SELECT ")


def _serialized(text: str) -> _Node:
    tree: _Node = json.loads(engine.call("json_serialize_sql", f"SELECT {text}"))
    return tree


def _parse(text: str) -> _Node:
    tree = _serialized(text)
    if tree["error"]:
        raise ShardwiseError(f"it is not valid SQL: {tree['error_message']}")
    node, bare = (each["statements"][0]["node"] for each in (tree, _serialized("NULL")))
    if len(tree["statements"]) > 1 or node | {"select_list": []} != bare | {"select_list": []}:
        raise ShardwiseError("it must be one condition, such as `price >= 0`, and not a query")
    if len(node["select_list"]) > 1 or node["select_list"][0]["alias"]:
        raise ShardwiseError("it must be one condition. Join several with AND or OR")
    expression: _Node = node["select_list"][0]
    return expression


def _substitute(node: Any, replace: Callable[[Reference], _Node], variables: frozenset[str] = frozenset()) -> Any:
    """`variables` are those of the lambdas around the node."""
    if isinstance(node, list):
        return [_substitute(each, replace, variables) for each in node]
    if not isinstance(node, dict):
        return node
    kind = node.get("class")
    if kind in _BEYOND_ONE_RECORD or node.get("function_name") in ("unnest", "unlist"):
        what = _BEYOND_ONE_RECORD.get(kind or "", "unnest")
        raise ShardwiseError(f"it must be about one record, so it cannot hold {what}")
    if kind == "COLUMN_REF":
        first, *rest = names = node["column_names"]
        is_all_values = first == "lists" and bool(rest)
        reference = Reference(".".join(rest if is_all_values else names), is_all_values)
        return node if first.lower() in variables else replace(reference) | {"alias": node.get("alias", "")}
    if kind == "LAMBDA":
        own = {each["column_names"][0].lower() for each in node["lhs"].get("children", [node["lhs"]])}
        return node | {"expr": _substitute(node["expr"], replace, variables | own)}
    if kind == "FUNCTION" and node["schema"] not in ("", "main"):  # A chained call, such as name.lower().
        names = [name for name in (node["catalog"], node["schema"]) if name]
        subject = {"class": "COLUMN_REF", "type": "COLUMN_REF", "column_names": names}
        node = node | {"catalog": "", "schema": "", "children": [subject, *node["children"]]}
    return {key: _substitute(value, replace, variables) for key, value in node.items()}
