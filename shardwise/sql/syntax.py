"""Finds the features that an expression names, and puts columns or constants in their place.

DuckDB's own names ignore case, and features' names do not. So they are resolved here, in DuckDB's syntax tree.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from shardwise.errors import ShardwiseError
from shardwise.sql import clock, engine

Node: TypeAlias = dict[str, Any]

_BEYOND_ONE_RECORD = {"SUBQUERY": "a subquery", "WINDOW": "a window", "STAR": "a star", "PARAMETER": "a parameter"}


class Reference(NamedTuple):
    name: str
    is_all_values: bool  # Written as lists.NAME.

    def __str__(self) -> str:
        name = self.name if self.name.isidentifier() else quoted(self.name)
        return f"lists.{name}" if self.is_all_values else name


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


@lru_cache(maxsize=256)
def references(text: str) -> tuple[Reference, ...]:
    """Raises ShardwiseError if the text is not one expression over one record."""
    found: dict[Reference, Node] = {}
    _substitute(parse_expression(text), lambda reference: found.setdefault(reference, {}))
    return tuple(found)


def calls(text: str) -> set[clock.Call]:
    """The functions that the expression calls."""
    return set(_calls(_substitute(parse_expression(text), lambda _: {})))


def first_term(text: str) -> str:
    """The expression up to its first AND or OR."""
    node = parse_expression(text)
    while node["class"] == "CONJUNCTION":
        node = node["children"][0]
    return text_of(node)


def rewritten(text: str, replacements: Mapping[Reference, str], now: str | None = None) -> str:
    """The expression with SQL in place of each reference, and with its clock stopped at `now`."""
    tree = _substitute(parse_expression(text), lambda reference: parse_expression(replacements[reference]))
    return text_of(_stop_clock(tree, now) if now else tree)


def _call_of(node: Node) -> clock.Call | None:
    return (node["function_name"].lower(), len(node["children"])) if node.get("class") == "FUNCTION" else None


def _calls(node: Any) -> Iterator[clock.Call]:
    if isinstance(node, dict) and (call := _call_of(node)):
        yield call
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _calls(child)


def _stop_clock(node: Any, now: str) -> Any:
    if isinstance(node, list):
        return [_stop_clock(each, now) for each in node]
    if not isinstance(node, dict):
        return node
    node = {key: _stop_clock(value, now) for key, value in node.items()}
    if (call := _call_of(node)) and (sql := clock.fixed_at(now, call)):
        return parse_expression(sql.replace("$1", "".join(map(text_of, node["children"])))) | {"alias": node["alias"]}
    return node


def text_of(node: Node) -> str:
    statement = _serialized("NULL")
    statement["statements"][0]["node"]["select_list"] = [node]
    return engine.call("json_deserialize_sql", json.dumps(statement)).removeprefix("SELECT ")


def _serialized(text: str) -> Node:
    tree: Node = json.loads(engine.call("json_serialize_sql", f"SELECT {text}"))
    return tree


def parse_expression(text: str) -> Node:
    tree = _serialized(text)
    if tree["error"]:
        raise ShardwiseError(f"it is not valid SQL: {tree['error_message']}")
    node, bare = (each["statements"][0]["node"] for each in (tree, _serialized("NULL")))
    if len(tree["statements"]) > 1 or node | {"select_list": []} != bare | {"select_list": []}:
        raise ShardwiseError("it must be one condition, such as `price >= 0`, and not a query")
    if len(node["select_list"]) > 1 or node["select_list"][0]["alias"]:
        raise ShardwiseError("it must be one condition. Join several with AND or OR")
    expression: Node = node["select_list"][0]
    return expression


def _substitute(node: Any, replace: Callable[[Reference], Node], variables: frozenset[str] = frozenset()) -> Any:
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
