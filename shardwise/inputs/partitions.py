"""Hive's partitions: columns whose values are in the names of folders, as in `label=1/`."""

import datetime
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from itertools import takewhile
from urllib.parse import unquote, unquote_to_bytes

from shardwise.inputs.table_file import PartitionValues

PARTITION_FOLDER = re.compile(r"([^=]+)=(.*)", re.DOTALL)

_NULL = b"__HIVE_DEFAULT_PARTITION__"
_DUCKDB_NULL = b"NULL"  # In a column of text, it may be just that.
_INTEGER = re.compile(rb"0|-?[1-9]\d{0,18}")  # A leading zero is a part of the value, which only text keeps.
_DATE = re.compile(rb"\d{4}-\d\d-\d\d")


def partitions(folders: Mapping[str, str]) -> dict[str, PartitionValues]:
    """For each file, given with the folder of its input. A column has one type, which suits all its values."""
    texts = {path: _texts(path, folder) for path, folder in folders.items()}
    values = defaultdict(set)
    for name, text in (item for each in texts.values() for item in each.items()):
        values[name].add(text)
    typed = {name: _typed(found - {_NULL}) for name, found in values.items()}
    return {path: tuple((name, typed[name].get(text)) for name, text in each.items()) for path, each in texts.items()}


def _texts(path: str, folder: str) -> dict[str, bytes]:
    """Above the input, only the folders that lead straight to the file count, as when the shell expands `table/*`."""
    names, depth = path.split("/")[:-1], len(folder.rstrip("/").split("/"))
    start = min(depth, len(names) - len(list(takewhile(PARTITION_FOLDER.fullmatch, reversed(names)))))
    found = filter(None, map(PARTITION_FOLDER.fullmatch, names[start:]))
    return {unquote(match[1], errors="surrogateescape"): unquote_to_bytes(os.fsencode(match[2])) for match in found}


def _typed(texts: Collection[bytes]) -> Mapping[bytes, int | datetime.date | bytes]:
    others = [text for text in texts if text != _DUCKDB_NULL]
    parsers: list[Callable[[bytes], int | datetime.date]] = [_integer, _date]
    for parse in parsers if others else ():
        try:
            return {text: parse(text) for text in others}
        except ValueError:
            continue
    return {text: text for text in texts}


def _integer(text: bytes) -> int:
    if not _INTEGER.fullmatch(text) or not -(2**63) <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


def _date(text: bytes) -> datetime.date:
    if not _DATE.fullmatch(text):
        raise ValueError(text)
    return datetime.date.fromisoformat(text.decode())
