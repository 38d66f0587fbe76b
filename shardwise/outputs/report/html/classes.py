"""The page's tables of classes by split."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shardwise.checks.context import Context
from shardwise.checks.values.class_table import ClassTable, class_tables
from shardwise.outputs.report.html.text import shown
from shardwise.withholding import Withheld
from shardwise.wording import percent

MAX_CELLS = 12_000  # Of all the tables together.
MAX_SPLITS = 12
UNFOLDED_ROWS = 24


class ClassCell(NamedTuple):
    records: int
    share: str  # Of the split's records.
    is_missing: bool


class ClassRow(NamedTuple):
    id: str
    name: str
    cells: list[ClassCell]


class ClassPanel(NamedTuple):
    feature: str
    classes: int
    splits: list[tuple[str, int]]  # Each with its number of classes.
    first: list[ClassRow]
    folded: list[ClassRow]
    is_partial: bool
    has_gaps: bool


def class_panels(context: Context) -> list[ClassPanel]:
    tables, withheld = list(class_tables(context)), Withheld.of(context.config)
    panels = []
    for table in tables:
        splits, is_hidden = table.splits[:MAX_SPLITS], withheld.hides(*table.features)
        has_gap = table.is_missing.any(axis=1) | table.is_unused
        order = np.argsort(~has_gap, kind="stable") if len(has_gap) > UNFOLDED_ROWS else np.arange(len(has_gap))
        rows = (
            [] if is_hidden else list(_rows(table, order[: MAX_CELLS // len(tables) // len(splits)].tolist(), context))
        )
        held = (table.counts[table.is_class] > 0).sum(axis=0).tolist()
        panels.append(
            ClassPanel(
                shown(str(table.features[0])),
                int(table.is_class.sum()),
                list(zip(map(shown, splits), held, strict=False)),
                rows[:UNFOLDED_ROWS],
                rows[UNFOLDED_ROWS:],
                not is_hidden and (len(rows) < len(order) or splits != table.splits),
                bool(has_gap.any()),
            )
        )
    return panels


def _rows(table: ClassTable, places: list[int], context: Context) -> Iterator[ClassRow]:
    sizes = [context.dataset.splits[split].records.total for split in table.splits[:MAX_SPLITS]]
    for place in places:
        value, gaps = table.classes[place], (table.is_missing[place] | table.is_unused[place]).tolist()
        cells = [
            ClassCell(count, percent(count / size) if count else "", is_missing)
            for count, size, is_missing in zip(table.counts[place].tolist(), sizes, gaps, strict=False)
        ]
        if isinstance(value, str):
            yield ClassRow("", shown(value, 80) or "(empty)", cells)
        else:
            yield ClassRow(str(value), shown(table.names.get(value, ""), 80), cells)
