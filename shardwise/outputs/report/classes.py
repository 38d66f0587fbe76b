"""Words the tables of classes for report.json."""

from shardwise.checks.context import Context
from shardwise.checks.values.class_table import ClassTable, class_tables
from shardwise.outputs.stored.classes import ReportedClass, ReportedClasses
from shardwise.withholding import Withheld
from shardwise.wording import storable


def reported_classes(context: Context) -> list[ReportedClasses]:
    withheld = Withheld.of(context.config)
    return [
        ReportedClasses(
            feature=storable(table.features[0].name),
            is_feature_list=table.features[0].is_list,
            class_counts=dict(zip(table.splits, (table.counts[table.is_class] > 0).sum(axis=0).tolist(), strict=True)),
            classes=[] if withheld.hides(*table.features) else _rows(table),
        )
        for table in class_tables(context)
    ]


def _rows(table: ClassTable) -> list[ReportedClass]:
    names = (each if isinstance(each, str) else table.names.get(each) for each in table.classes)
    return [
        ReportedClass(
            id=None if isinstance(value, str) else value,
            name=name and storable(name),
            records=dict(zip(table.splits, counts, strict=True)),
        )
        for value, name, counts in zip(table.classes, names, table.counts.tolist(), strict=True)
    ]
